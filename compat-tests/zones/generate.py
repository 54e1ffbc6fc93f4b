"""Prints, as JSON, documents around the changes of some zones' clocks, and queries with their answers.

Usage: generate.py SEED
"""

import json
import random
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import expressions
from clocks import DAY, EPOCH, HOUR, MINUTE, Clocks, midnight, text

ZONES = [
    "Europe/Berlin", "America/St_Johns",
    "America/Santiago",  # skips a midnight
    "America/Havana",  # repeats one
    "Australia/Lord_Howe",  # moves by half an hour
    "America/Coyhaique",  # is newer than some Javas
    "Asia/Kathmandu", "EST", "-03:30", "UTC",
]
MONDAY = EPOCH - 3 * DAY
SPANS = {
    "20m": (20 * MINUTE,), "45m": (45 * MINUTE,), "1h": (HOUR,), "2h": (2 * HOUR,), "7h": (7 * HOUR,), "12h": (12 * HOUR,),
    "1d": (DAY,), "2d": (2 * DAY,), "1w": (7 * DAY, MONDAY), "2w": (14 * DAY, MONDAY), "1M": (1,), "2M": (2,), "1q": (3,), "1y": (12,),
}
PUSHED = ["year", "month", "day", "dayofweek", "hour", "minute_of_day", "dayname", "date"]


def iso(instant):
    return instant.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Cases:
    """The documents and queries of one zone."""

    def __init__(self, name, rng):
        self.c, self.rng, self.queries = Clocks(name), rng, []
        year = rng.randrange(2019, 2025)
        self.changes = self.c.changes(year) or [self.c.instant(EPOCH.replace(year=year, month=month)) for month in (3, 10)]
        self.times = [t for change in self.changes for t in self.around(change)]
        self.times += [self.c.reaches(EPOCH.replace(year=year, month=rng.randrange(1, 13))) + n * MINUTE for n in (-1, 0)]
        self.times = sorted(set(self.times))
        self.others = [t + rng.randrange(-3000, 3000) * MINUTE for t in self.times]

    def around(self, change):
        near = [change + timedelta(milliseconds=self.rng.randrange(-5_400_000, 5_400_000)) for _ in range(6)]
        far = [change + self.rng.randrange(-1800, 1800) * MINUTE for _ in range(6)]
        return [change, change - timedelta(milliseconds=1), change - HOUR, change - DAY, change + DAY, *near, *far]

    def documents(self):
        c = self.c
        return [
            json.dumps({
                "id": i, "t": iso(t), "u": iso(u), "d": str(c.wall(u).date()), "iso": iso(t), "shown": c.shown(t),
                "seconds": int(t.timestamp()), "own": iso(t),
            })
            for i, (t, u) in enumerate(zip(self.times, self.others))
        ]

    def ask(self, steps, rows, pushed=False):
        self.queries.append({"steps": steps, "rows": rows, "pushed": pushed})

    def counts(self, starts):
        return [[n, self.c.shown(start)] for start, n in sorted(Counter(starts).items())]

    def ids(self, steps, keeps, times=None):
        self.ask(steps + " | sort id | fields id", [[i] for i, t in enumerate(times or self.times) if keeps(t)])

    def functions(self):
        values = [expressions.of_document(self.c, t, u) for t, u in zip(self.times, self.others)]
        calls = list(values[0])
        for start in range(0, len(calls), 60):
            some = calls[start : start + 60]
            names = [f"c{i}" for i in range(len(some))]
            assignments = ", ".join(f"{name} = {call}" for name, call in zip(names, some))
            self.ask(f"| sort id | eval {assignments} | fields {', '.join(names)}", [[row[call] for call in some] for row in values])
            self.queries[-1]["columns"] = some
        for name in self.rng.sample(PUSHED, 3):
            counted = Counter(row[f"{name}(t)"] for row in values)
            self.ask(f"| eval k = {name}(t) | stats count() by k", [[n, key] for key, n in sorted(counted.items())], pushed=True)

    def filters(self):
        c, t = self.c, self.rng.choice(self.times).replace(microsecond=0)
        wall, day = c.wall(t), midnight(c.wall(t))
        written, begins, ends = c.instant(wall), c.reaches(day), c.reaches(day + DAY)
        second = timedelta(seconds=1)
        self.ids(f"| where t >= '{text(wall)}'", lambda x: x >= written)
        self.ids(f"| where '{iso(t)}' > t", lambda x: x < t)
        self.ids(f"| where t >= timestamp('{iso(t)}')", lambda x: x >= t)
        self.ids(f"| where t between '{day.date()}' and date('{(day + DAY).date()}')", lambda x: begins <= x <= ends)
        self.ids(f"| where date(t) = '{day.date()}'", lambda x: c.wall(x).date() == day.date())
        self.ids(f"t='{wall.isoformat()}'", lambda x: written <= x < written + second)
        hour = c.instant(wall.replace(minute=0, second=0))
        self.ids(f"t='{wall.strftime('%Y-%m-%dT%H')}'", lambda x: hour <= x < hour + HOUR)
        self.ids(f"t!='{day.date()}'", lambda x: not begins <= x < ends)
        self.ids(f"t<='{day.date()}'", lambda x: x < ends)
        self.ids(f"t>'{iso(t)}||/d'", lambda x: x >= ends)
        self.ids(f"t>='{text(wall)}||-1d'", lambda x: x >= c.instant(wall - DAY))
        self.ids(f"earliest='{text(wall)}'", lambda x: x >= written)
        self.ids(f"latest='{wall.strftime('%m/%d/%Y:%H:%M:%S')}'", lambda x: x < written + second)
        if c.name != "America/Coyhaique":  # text that only the cluster reads needs a zone that it knows
            self.ids(f"| where query_string('t:[{day.date()} TO *]')", lambda x: x >= begins)
            self.ids(f"own='{day.strftime('%d/%m/%Y')}'", lambda x: begins <= x < ends)
        days = [c.reaches(midnight(c.wall(u))) for u in self.others]
        self.ids(f"| where d >= timestamp('{iso(t)}')", lambda x: x >= t, days)
        self.ids(f"| where d <= timestamp('{day.date()}')", lambda x: x <= begins, days)
        self.ids(f"d='{day.date()}'", lambda x: x == begins, days)
        self.ids("| eval k = timestamp(date(t)) | where k in [source=INDEX | fields d]", lambda x: c.span(x, DAY) in days)

    def spans(self):
        c = self.c
        for width, grid in SPANS.items():
            rows = self.counts(c.span(t, *grid) for t in self.times)
            self.ask(f"| stats count() by span(t, {width})", rows, pushed=width != "2w" and c.name != "America/Coyhaique")
        width, change = self.rng.choice(list(SPANS)), self.rng.choice(self.changes)
        rows = self.counts(c.span(t, *SPANS[width]) for t in self.times if change <= t < change + 9 * DAY)
        self.ask(f"| where t >= '{iso(change)}' and t < '{iso(change + 9 * DAY)}' | stats count() by span(t, {width})", rows)
        self.ask("| stats count() by span(iso, 1d)", self.counts(c.span(t, DAY) for t in self.times))
        for width, align in [(12 * HOUR, 6), (5 * HOUR, 2)]:
            rows = self.counts(c.span(t, width, EPOCH + align * HOUR) for t in self.times)
            self.ask(f"| bin t span={width // HOUR}h aligntime='@d+{align}h' | stats count() by t", rows)
        months = Counter(c.shown(t)[:7] for t in self.times)
        self.ask("| bin t span=1mon | stats count() by t", [[n, month] for month, n in sorted(months.items())])
        self.ask("| bin t bins=15 | stats count() by t", self.counts(c.span(t, 1) for t in self.times))

    def charts(self, change):
        c = self.c
        first = midnight(c.wall(change)) - DAY
        starts = [c.reaches(first + n * DAY) for n in range(4)]
        days = list(pairwise(starts))
        times = [t for t in self.times if starts[0] <= t < starts[-1]]
        within = f"| where t >= '{first.date()}' and t < '{(first + 3 * DAY).date()}' "
        self.ask(within + "| bin t bins=3 | stats count() by t", self.counts(c.span(t, DAY) for t in times))
        for width in ["45m", "1h", "1d"]:
            counted = Counter(c.span(t, *SPANS[width]) for t in times)
            every = {c.span(starts[0] + n * 15 * MINUTE, *SPANS[width]) for n in range((starts[-1] - starts[0]) // (15 * MINUTE))}
            self.ask(within + f"| timechart cont=true span={width} count()", [[c.shown(start), counted[start]] for start in sorted(every)])
        totals = [sum(i for i, t in enumerate(self.times) if start <= t < end) for start, end in days]
        rates = [[c.shown(start), total / ((end - start) / HOUR)] for total, (start, end) in zip(totals, days)]
        self.ask(within + "| timechart cont=true span=1d per_hour(id)", rates)
        self.ask(within + "| timechart cont=true span=1d sum(id) as s | timewrap 1d", [[c.shown(starts[2]), *totals]])
        sums = " + ".join(f"coalesce(n_s{n}, 0)" for n in range(3))
        wrapped = f"| timechart cont=true span=1h count() as n | timewrap 1d series=short | eval all = {sums} | stats sum(all)"
        self.ask(within + wrapped, [[len(times)]])
        dates = Counter(c.wall(u).date() for u in self.others)
        rows = [[str((first + n * DAY).date()), dates[(first + n * DAY).date()]] for n in range(3)]
        bounds = f"| where d > timestamp('{iso(starts[0] - HOUR)}') and d < timestamp('{iso(starts[-1])}') "
        self.ask(bounds + "| timechart timefield=d cont=true span=1d count()", rows)

    def commands(self):
        c, times = self.c, self.times
        shown = [c.shown(t) for t in times]
        mean = datetime.fromtimestamp(sum(round(t.timestamp() * 1000) for t in times) // len(times) / 1000, UTC)
        self.ask("| stats min(t), max(t), avg(t)", [[shown[0], shown[-1], c.shown(mean)]])
        self.ask("| stats count(t), distinct_count(t)", [[len(times), len(times)]])
        self.ask("| sort id | stats first(t), last(t), earliest(t), latest(t)", [[shown[0], shown[-1]] * 2])
        self.ask("| stats values(t)", [[sorted(set(shown))]], pushed=True)
        self.ask("| sort id | stats list(t), take(t, 1)", [[shown, [iso(times[0])]]])
        self.ask("| sort id | rex field=t ' (?<h>..):' | fields h", [[one[11:13]] for one in shown])
        self.ask("| sort id | eval a = array(t) | nomv a | fields a", [[one] for one in shown])
        self.ask("| where id = 0 | fields t | transpose", [["t", shown[0], None, None, None, None]])
        self.ask("| where id = 0 | fields d | rename d as t | append [source=INDEX | where id = 0 | fields t]",
                 [[c.shown(c.span(self.others[0], DAY))], [shown[0]]])
        converted = "| sort id | eval s = left(shown, 19) | convert timeformat='%F %T' mktime(s), ctime(seconds) | fields s, seconds"
        self.ask(converted, [[int(c.instant(c.wall(t)).timestamp()), c.shown(t)[:19]] for t in times])
        near = [[sum(t - HOUR < other <= t for other in times)] for t in reversed(times)]
        self.ask("| sort - id | streamstats time_window=1h count() as n | fields n", near)
        made = f"| where id = 0 | fields id | append [makeresults format=csv data='w:timestamp\n{shown[3]}'] | stats max(unix_timestamp(w))"
        self.ask(made, [[c.instant(c.wall(times[3])).timestamp()]])


def main():
    zones = []
    for name in ZONES:
        cases = Cases(name, random.Random(sys.argv[1] + name))
        cases.functions()
        cases.filters()
        cases.spans()
        for change in cases.changes:
            cases.charts(change)
        cases.commands()
        zones.append({"zone": name, "documents": cases.documents(), "queries": cases.queries})
    json.dump(zones, sys.stdout)


main()
