package bench

import "pplproxy/internal/sample"

// question is one query about sample.Outage. In ppl, WEEK stands for the source with its time range, which also comes
// before it. In sql, which is the same question for DuckDB if it has one, the view week does.
type question struct {
	name, ppl, sql string
	// approximate answers may differ by a twentieth.
	approximate bool
}

const (
	elapsed    = `rex field=message "elapsed=(?<ms>\d+)ms" | where isnotnull(ms) | eval ms = cast(ms as int)`
	elapsedSQL = `(SELECT *, try_cast(regexp_extract(message, 'elapsed=(\d+)ms', 1) AS INT) AS ms FROM week WHERE ms IS NOT NULL)`
	expired    = `like(message, '%lease expired%')`
	expiredSQL = `message ILIKE '%lease expired%'`
	shapeSQL   = `regexp_replace(message, '[a-zA-Z0-9]+', '<*>', 'g')`
	topShapes  = ` | fields patterns_field, pattern_count | sort - pattern_count, patterns_field | head 15`
)

var (
	latestErrors = question{
		name: "latest errors", ppl: `where level = 'ERROR' | sort - @timestamp | head 40 | fields @timestamp, app.name, message`,
		sql: `SELECT ts, app, message FROM week WHERE level = 'ERROR' ORDER BY ts DESC LIMIT 40`,
	}
	// The literals of these two are in 0.2% of the lines.
	rareLike = question{
		name: "like, by app", ppl: `where ` + expired + ` | stats count() by app.name`,
		sql: `SELECT count(*), app FROM week WHERE ` + expiredSQL + ` GROUP BY ALL`,
	}
	rareRex = question{
		name: "rex, by store",
		ppl: `rex field=message "to (?<store>[a-z-]+):(?<port>\d+) aborted: lease expired after"` +
			` | where isnotnull(store) | stats count() by store`,
		sql: `SELECT count(*), regexp_extract(message, 'to ([a-z-]+):(\d+) aborted: lease expired after', 1) AS store
			FROM week WHERE store != '' GROUP BY ALL`,
	}
	withoutLiteral = question{
		name: "spath, by path", ppl: `spath input=payload output=called path=api.path | stats count() by called`,
		sql: `SELECT count(*), payload ->> '$.api.path' FROM week GROUP BY ALL`,
	}
)

// chain is what someone asks who looks into the outage, in that order.
var chain = []question{
	{
		name: "levels over time", ppl: `stats count() by span(@timestamp, 4h), level`,
		sql: `SELECT count(*), time_bucket(INTERVAL 4 HOUR, ts), level FROM week GROUP BY ALL`,
	},
	latestErrors,
	{
		name: "simple patterns", ppl: `patterns message mode=aggregation` + topShapes,
		sql: `SELECT ` + shapeSQL + ` AS shape, count(*) AS n FROM week GROUP BY ALL ORDER BY n DESC, shape LIMIT 15`,
	},
	rareLike,
	rareRex,
	{
		name: "rex, by day",
		ppl: `rex field=message "expired after (?<waited>\d+)ms, retry (?<retry>\d)" | where isnotnull(waited)` +
			` | stats count(), max(cast(waited as int)) by span(@timestamp, 1d), retry`,
		sql: `SELECT count(*), max(m.waited::INT), time_bucket(INTERVAL 1 DAY, ts), m.retry
			FROM (SELECT ts, regexp_extract(message, 'expired after (\d+)ms, retry (\d)', ['waited', 'retry']) AS m FROM week)
			WHERE m.waited != '' GROUP BY ALL`,
	},
	{
		name: "rex, 90th percentile", ppl: elapsed + ` | stats percentile(ms, 90) by app.name`, approximate: true,
		sql: `SELECT list_sort(list(ms))[1 + floor(count(*) * 0.9)::INT], app FROM ` + elapsedSQL + ` GROUP BY app`,
	},
	{
		name: "grok of access lines",
		ppl: `grok message '%{IPV4:client} "%{WORD:verb} %{NOTSPACE:target} HTTP/2.0" %{INT:code} ' | where code = '503'` +
			` | stats count() by verb`,
		sql: `SELECT count(*), m.verb FROM (SELECT regexp_extract(message,
			'(\b(?:25[0-5]|2[0-4]\d|[01]?\d?\d)(?:\.(?:25[0-5]|2[0-4]\d|[01]?\d?\d)){3}\b) "(\b\w+\b) (\S+) HTTP/2.0" ([-+]?\d+) ',
			['client', 'verb', 'target', 'code']) AS m FROM week) WHERE m.code = '503' GROUP BY ALL`,
	},
	{
		name: "extract, by resource", ppl: `extract field=message | where code >= 500 | stats count(), sum(size) by resource`,
		sql: `SELECT count(*), sum(regexp_extract(message, '\bsize=(\d+)', 1)::INT), regexp_extract(message, '\bresource=(\S+)', 1)
			FROM week WHERE try_cast(regexp_extract(message, '\bcode=(\d+)', 1) AS INT) >= 500 GROUP BY ALL`,
	},
	withoutLiteral,
	{
		name: "spath, filtered",
		ppl: `spath input=payload output=kind path=fault.kind | where kind = 'LEASE_EXPIRED'` +
			` | spath input=payload output=city path=rider.city | stats count() by city`,
		sql: `SELECT count(*), payload ->> '$.rider.city' FROM week WHERE (payload ->> '$.fault.kind') = 'LEASE_EXPIRED' GROUP BY ALL`,
	},
	{
		name: "spath, distinct riders", approximate: true,
		ppl: `spath input=payload output=code path=api.code | spath input=payload output=who path=rider.id | stats dc(who) by code`,
		sql: `SELECT count(DISTINCT payload ->> '$.rider.id'), payload ->> '$.api.code' FROM week GROUP BY ALL`,
	},
	{
		name: "spath, mean by build",
		ppl:  `spath input=payload output=spent path=spent_ms | eval spent = cast(spent as int) | stats avg(spent), max(spent) by app.build`,
		sql:  `SELECT avg(spent), max(spent), build FROM (SELECT (payload ->> '$.spent_ms')::INT AS spent, build FROM week) GROUP BY ALL`,
	},
	{
		name: "join by trace",
		ppl: `where component = 'access' | fields trace, message | join left=l right=r on l.trace = r.failed` +
			` [ WEEK | where like(message, '%ledger-store%') | eval failed = trace | fields failed ]` +
			` | rex field=message "(?<called>/v3/[a-z]+)" | stats count() by called`,
		sql: `SELECT count(*), regexp_extract(l.message, '/v3/[a-z]+') FROM week l JOIN week r USING (trace)
			WHERE l.component = 'access' AND r.message ILIKE '%ledger-store%' GROUP BY ALL`,
	},
	{
		name: "eventstats",
		ppl: elapsed + ` | fields ms, app.name, task.name | eventstats avg(ms) as usual by app.name` +
			` | where ms > 12 * usual | stats count() by task.name`,
		sql: `SELECT count(*), task FROM (SELECT task, ms, avg(ms) OVER (PARTITION BY app) AS usual FROM ` + elapsedSQL + `)
			WHERE ms > 12 * usual GROUP BY ALL`,
	},
	{
		name: "streamstats",
		ppl: elapsed + ` | fields @timestamp, ms, task.name | sort @timestamp` +
			` | streamstats window=4 global=false avg(ms) as lately by task.name` +
			` | where lately > 1200 | stats count() by task.name`,
		sql: `SELECT count(*), task FROM (SELECT task, avg(ms) OVER (PARTITION BY task ORDER BY ts ROWS 3 PRECEDING) AS lately
			FROM ` + elapsedSQL + `) WHERE lately > 1200 GROUP BY ALL`,
	},
	{
		name: "dedup of riders",
		ppl:  `rex field=message "code=503 elapsed=\d+ms rider=(?<who>r\d+)" | where isnotnull(who) | dedup who | stats count()`,
		sql:  `SELECT count(DISTINCT nullif(regexp_extract(message, 'code=503 elapsed=\d+ms rider=(r\d+)', 1), '')) FROM week`,
	},
	{name: "diff", ppl: `diff ` + expired + ` by app.build, host.rack, host.site`},
	{name: "Brain", ppl: `patterns message method=brain mode=aggregation` + topShapes},
	{
		name: "one booking", ppl: `where like(payload, '%` + sample.OutageBooking + `%') | fields @timestamp, trace, message`,
		sql: `SELECT ts, trace, message FROM week WHERE payload ILIKE '%` + sample.OutageBooking + `%'`,
	},
	{
		name: "its trace", ppl: `where trace = '` + sample.OutageTrace + `' | sort @timestamp | fields @timestamp, app.name, message`,
		sql: `SELECT ts, app, message FROM week WHERE trace = '` + sample.OutageTrace + `' ORDER BY ts`,
	},
}

const hourSQL = `time_bucket(INTERVAL 1 HOUR, ts)`

var dashboard = []question{
	{name: "lines", ppl: `stats count()`, sql: `SELECT count(*) FROM week`},
	{
		name: "levels", ppl: `stats count() by span(@timestamp, 1h), level`,
		sql: `SELECT count(*), ` + hourSQL + `, level FROM week GROUP BY ALL`,
	},
	{name: "apps", ppl: `stats count() by app.name`, sql: `SELECT count(*), app FROM week GROUP BY ALL`},
	{name: "requests", ppl: `stats dc(trace)`, sql: `SELECT count(DISTINCT trace) FROM week`, approximate: true},
	{
		name: "failing tasks", ppl: `where level = 'ERROR' | stats count() as n by task.name | sort - n, task.name | head 8`,
		sql: `SELECT count(*) AS n, task FROM week WHERE level = 'ERROR' GROUP BY ALL ORDER BY n DESC, task LIMIT 8`,
	},
	{
		name: "errors by site", ppl: `where level = 'ERROR' | stats count() by span(@timestamp, 1h), host.site`,
		sql: `SELECT count(*), ` + hourSQL + `, site FROM week WHERE level = 'ERROR' GROUP BY ALL`,
	},
	latestErrors,
	{
		name: "kinds of error", ppl: `where level = 'ERROR' | patterns message mode=aggregation` + topShapes,
		sql: `SELECT ` + shapeSQL + ` AS shape, count(*) AS n FROM week WHERE level = 'ERROR' GROUP BY ALL ORDER BY n DESC, shape LIMIT 15`,
	},
	{
		name: "lost leases", ppl: `where ` + expired + ` | stats count() by span(@timestamp, 1h)`,
		sql: `SELECT count(*), ` + hourSQL + ` FROM week WHERE ` + expiredSQL + ` GROUP BY ALL`,
	},
	{
		name: "latency", ppl: `where component = 'handler' | ` + elapsed + ` | stats avg(ms) by span(@timestamp, 1h)`,
		sql: `SELECT avg(ms), ` + hourSQL + ` FROM ` + elapsedSQL + ` WHERE component = 'handler' GROUP BY ALL`,
	},
	{
		name: "codes", ppl: `where component = 'handler' | rex field=message "code=(?<code>\d+)" | stats count() by code`,
		sql: `SELECT count(*), regexp_extract(message, 'code=(\d+)', 1) FROM week WHERE component = 'handler' GROUP BY ALL`,
	},
	{
		name: "busy fleets",
		ppl:  `where component = 'access' | spath input=payload output=fleet path=fleet | stats count() as n by fleet | sort - n, fleet | head 8`,
		sql: `SELECT count(*) AS n, payload ->> '$.fleet' AS fleet FROM week WHERE component = 'access'
			GROUP BY ALL ORDER BY n DESC, fleet LIMIT 8`,
	},
}
