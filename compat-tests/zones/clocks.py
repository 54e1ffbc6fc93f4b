"""What the manual says of times, computed with Python's zoneinfo and by brute force."""

import calendar
from datetime import UTC, datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)


def text(wall):
    """Writes a clock time as a result shows it."""
    return wall.strftime("%Y-%m-%d %H:%M:%S.%f").rstrip("0").rstrip(".")


def add_months(wall, months):
    year, month = divmod(wall.year * 12 + wall.month - 1 + months, 12)
    return wall.replace(year=year, month=month + 1, day=min(wall.day, calendar.monthrange(year, month + 1)[1]))


def midnight(wall):
    return wall.replace(hour=0, minute=0, second=0, microsecond=0)


class Clocks:
    """The clocks of one zone. An instant is in UTC, and a wall time has no zone."""

    def __init__(self, name):
        self.name = name
        self.zone = datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
        if isinstance(self.zone, timezone):
            self.zone = timezone(self.zone.utcoffset(None), name)

    def wall(self, instant):
        return instant.astimezone(self.zone).replace(tzinfo=None, fold=0)

    def instant(self, wall):
        return wall.replace(tzinfo=self.zone, fold=0).astimezone(UTC)

    def shown(self, instant):
        return text(self.wall(instant))

    def changes(self, year):
        """Lists the instants of a year at which the clocks change, to the half hour."""
        start = datetime(year, 1, 1, tzinfo=UTC)
        steps = [start + i * HOUR / 2 for i in range(365 * 48)]
        return [b for a, b in pairwise(steps) if self.wall(b) - self.wall(a) != b - a]

    def reaches(self, wall):
        """Finds the first minute at which the clocks show a wall time, or a later one."""
        instant = self.instant(wall) - 2 * HOUR
        while self.wall(instant) < wall:
            instant += MINUTE
        return instant

    def span(self, instant, width, origin=EPOCH):
        """Finds the start of an instant's span. The width is a timedelta, or a number of months."""
        wall = self.wall(instant)
        if isinstance(width, int):
            return self.reaches(add_months(EPOCH, ((wall.year - 1970) * 12 + wall.month - 1) // width * width))
        if width >= DAY:
            return self.reaches(wall - (wall - origin) % width)
        start = instant.replace(second=0, microsecond=0)
        while True:
            now, before = self.wall(start) - origin, self.wall(start - MINUTE) - origin
            if not now % width or now // width > before // width:
                return start
            start -= MINUTE
