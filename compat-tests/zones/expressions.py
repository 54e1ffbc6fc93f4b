"""Expressions over the documents of generate.py, each with the value that it must have."""

import calendar
from datetime import UTC, timedelta

from clocks import DAY, EPOCH, HOUR, Clocks, add_months, midnight, text

# Where a timestamp is not read as a time, it must do what its shown text does.
AS_TEXT = """
ascii(X); concat(X, '!'); concat_ws('/', X, 'a'); from_base64(X); left(X, 13); length(X); locate(':3', X); lower(X); ltrim(X)
reverse(X); right(X, 9); rtrim(X); strcmp(X, shown); substring(X, 9, 5); to_base64(X); trim(X); upper(X); urldecode(X); urlencode(X)
md5(X); sha1(X); sha2(X, 256); crc32(X); like(X, concat(left(shown, 13), '%')); ilike(X, concat(left(shown, 13), '%'))
regexp_match(X, ' 0[0-2]:'); replace(X, ' ', 'T'); split(X, ' '); tostring(X); cast(X as string); tonumber(X)
array(X); array(X, 'a'); array_length(X); mvcount(X); mvappend(X, X); mvdedup(array(X, X)); mvfind(array(X), ' 0[0-2]:'); mvindex(array(X), 0)
mvjoin(array(X, X), '/'); mvzip(array(X), array(X)); transform(array(X), x -> concat(x, '')); filter(array(X), x -> isnotnull(x))
forall(array(X), x -> like(x, '2%')); reduce(array(X), '', (a, x) -> concat(a, x))
json_object('k', X); json_array(X); json_set('{"k":1}', 'k', X); json_append('{"k":[]}', 'k', X); json_extend('{"k":[]}', 'k', X)
coalesce(X, 'a'); if(id >= 0, X, 'a'); isempty(X); isblank(X); isnull(X); isnotnull(X); max(X, X); min(X, X)
"""

# What depends on the moment of the query must agree with what is checked against the reference.
ABOUT_NOW = """
curdate() = date(now()); curtime() = time(now()); abs(unix_timestamp(sysdate()) - unix_timestamp()) < 600
unix_timestamp(now()) = unix_timestamp(); utc_timestamp() = datetime(now(), 'UTC'); utc_time() = time(utc_timestamp())
utc_date() = date(utc_timestamp()); earliest('@d', timestamp(curdate())); not earliest('@d+1s', timestamp(curdate()))
latest('@d', timestamp(curdate())); date(timestamp('12:00:00')) = curdate(); maketime(12, 0, 0) = timestamp(curdate(), '12:00:00')
"""


def listed(lines):
    return [one.strip() for line in lines.strip().splitlines() for one in line.split("; ")]


def time_of_day(wall):
    return wall - midnight(wall)


def clock_text(length):
    return text(EPOCH + length % DAY)[11:]


def whole_months(start, end):
    if end < start:
        return -whole_months(end, start)
    months = (end.year - start.year) * 12 + end.month - start.month
    return months - ((end.day, end.time()) < (start.day, start.time()))


def parts(w):
    """Has the functions of a clock time X."""
    date = w.date()
    return {
        "year(X)": w.year, "quarter(X)": (w.month + 2) // 3, "month(X)": w.month, "day(X)": w.day,
        "dayofyear(X)": w.timetuple().tm_yday, "dayofweek(X)": w.isoweekday() % 7 + 1, "weekday(X)": w.weekday(),
        "hour(X)": w.hour, "minute(X)": w.minute, "minute_of_day(X)": w.hour * 60 + w.minute, "second(X)": w.second,
        "microsecond(X)": w.microsecond, "dayname(X)": w.strftime("%A"), "monthname(X)": w.strftime("%B"), "date(X)": str(date),
        "time(X)": text(w)[11:], "cast(X as date)": str(date),
        "last_day(X)": str(date.replace(day=calendar.monthrange(w.year, w.month)[1])),
        "week(X)": int(w.strftime("%U")), "yearweek(X) % 100": int((w - DAY * (w.isoweekday() % 7)).strftime("%U")),
        "extract(day_minute from X)": int(w.strftime("%d%H%M")), "date_format(X, '%Y-%m-%d %H:%i')": w.strftime("%Y-%m-%d %H:%M"),
        "time_format(X, '%H:%i:%s')": w.strftime("%H:%M:%S"), "time_to_sec(X)": time_of_day(w).seconds,
        "to_days(X)": date.toordinal() + 365, "to_seconds(X)": (date.toordinal() + 365) * 86400 + time_of_day(w).seconds,
        "from_days(to_days(X))": str(date), "makedate(year(X), dayofyear(X))": str(date),
        "sec_to_time(time_to_sec(X))": w.strftime("%H:%M:%S"),
    }


def of_instant(c, t):
    """Has the functions of an instant X. A timestamp is given as its seconds, which tell a repeated hour apart."""
    w, local = c.wall(t), t.astimezone(c.zone)
    moved = {
        "timestamp(X)": t, "cast(X as timestamp)": t, "date_add(X, interval 90 minute)": t + 1.5 * HOUR,
        "date_sub(X, interval 24 hour)": t - DAY, "date_add(X, interval 1 day)": c.instant(w + DAY), "adddate(X, 0)": t,
        "subdate(X, 1)": c.instant(w - DAY), "adddate(X, interval 1 week)": c.instant(w + 7 * DAY),
        "timestampadd(month, 1, X)": c.instant(add_months(w, 1)), "timestampadd(hour, id - id + 2, X)": t + 2 * HOUR,
        "date_add(X, interval (id - id + 3) hour)": t + 3 * HOUR, "addtime(X, '01:30:00')": t + 1.5 * HOUR,
        "subtime(X, '02:00:00')": t - 2 * HOUR, "timestamp(X, '03:00:00')": c.instant(w + 3 * HOUR), "from_unixtime(unix_timestamp(X))": t,
    }
    return parts(w) | {f"unix_timestamp({call})": instant.timestamp() for call, instant in moved.items()} | {
        "timestamp(X)": text(w), "strftime(X, '%F %T %z %Z %s')": local.strftime("%Y-%m-%d %H:%M:%S %z %Z ") + str(int(t.timestamp())),
        "strftime(X, '%Ez')": f"{local.utcoffset() // timedelta(minutes=1):+d}",
    }


def of_document(c, t, u):
    """Maps expressions to their values in the document whose times are t and u."""
    w, day = c.wall(t), midnight(c.wall(u))
    begins, written, whole = c.reaches(day), c.instant(w), w.replace(microsecond=0)
    seoul = c.shown(c.instant(Clocks("Asia/Seoul").wall(t)))
    values = {}
    for field, instant in {"t": t, "iso": t, "shown": written, "mvindex(array(t), 0)": t}.items():
        values |= {call.replace("X", field): value for call, value in of_instant(c, instant).items()}
    values |= {call.replace("X", "d"): value for call, value in parts(day).items()}
    values |= {f"json_array({one.replace('X', 't')}) = json_array({one.replace('X', 'shown')})": True for one in listed(AS_TEXT)}
    values |= dict.fromkeys(listed(ABOUT_NOW), True)
    return values | {
        "t - u": (t - u).total_seconds(), "timestampdiff(minute, u, t)": int((t - u) / timedelta(minutes=1)),
        "timestampdiff(day, u, t)": int((w - c.wall(u)) / DAY), "timestampdiff(month, u, t)": whole_months(c.wall(u), w),
        "timestampdiff(hour, d, t)": int((t - begins) / HOUR), "datediff(t, u)": (w.date() - day.date()).days,
        "timediff(t, u)": clock_text(time_of_day(w) - time_of_day(c.wall(u))), "typeof(t)": "TIMESTAMP",
        "conv(hour(t), 10, 2)": f"{w.hour:b}",
        "unix_timestamp(d)": begins.timestamp(), "d + interval 1 day": c.shown(c.instant(day + DAY)),
        "d + interval 5 hour": c.shown(begins + 5 * HOUR), "adddate(d, 1)": str((day + DAY).date()), "coalesce(d, t)": c.shown(begins),
        "timestamp(d, '12:00:00')": text(day + 12 * HOUR), "max(d, t) = t": t >= begins, "nullif(t, iso)": None,
        "t < d": t < begins, "t <= d": t <= begins, "t > d": t > begins, "t >= d": t >= begins, "t = iso": True,
        "t = shown": t == written, "t in (u, shown)": t in (u, written), "exists(array(t), x -> x = shown)": t == written,
        "from_unixtime(seconds)": text(whole), "from_unixtime(seconds, '%d %H:%i')": w.strftime("%d %H:%M"),
        "strftime(seconds * 1000, '%d %H:%M %z')": t.astimezone(c.zone).strftime("%d %H:%M %z"),
        "unix_timestamp(cast(date_format(t, '%Y%m%d%H%i%s') as long))": c.instant(whole).timestamp(),
        "unix_timestamp(str_to_date(shown, '%Y-%m-%d %H:%i:%s'))": c.instant(whole).timestamp(),
        "datetime(t)": text(w), "datetime(shown)": text(w), "datetime(t, 'Asia/Seoul')": seoul, "datetime(iso, 'Asia/Seoul')": seoul,
        "datetime(shown, 'UTC')": c.shown(c.instant(written.astimezone(UTC).replace(tzinfo=None))),
        "convert_tz(t, 'UTC', 'Asia/Seoul')": seoul, f"convert_tz(t, '{c.name}', 'Asia/Seoul')": seoul,
        "convert_tz(shown, '+01:00', '+09:00')": c.shown(c.instant(w + 8 * HOUR)),
    }
