package translate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/schema"
	"pplproxy/plan"
	"pplproxy/translate"
	"pplproxy/translate/syntax"
)

func TestSQLHasThePlanOfItsTwin(t *testing.T) {
	for _, twins := range [][2]string{
		{"SELECT * FROM logs", "source=logs"},
		{
			"SELECT host, status FROM logs l WHERE l.status BETWEEN 500 AND 599 AND host LIKE 'a%' ORDER BY @timestamp DESC LIMIT 5 OFFSET 2",
			"source=logs | where status between 500 and 599 and host like 'a%' | sort - @timestamp | head 5 from 2 | fields host, status",
		},
		{
			"SELECT count(*) AS n, avg(bytes), count(DISTINCT status), host FROM logs WHERE match(message, 'a') " +
				"GROUP BY host HAVING n > 1 ORDER BY n DESC",
			"source=logs | where match(message, 'a') | stats count() as n, avg(bytes), dc(status) by host | where n > 1 | sort - n",
		},
		{"SELECT max(bytes) OVER (PARTITION BY host) FROM logs", "source=logs | eventstats max(bytes) as m by host | fields m"},
		{
			"SELECT count(*) FROM logs l LEFT JOIN hosts h ON l.host = h.host WHERE status > 499",
			"source=logs | left join left=l right=h on l.host = h.host hosts | where status > 499 | stats count()",
		},
		{
			"SELECT status FROM logs WHERE host IN (SELECT host FROM hosts)",
			"source=logs | where host in [source=hosts | fields host] | fields status",
		},
	} {
		statement, err := syntax.Parse(twins[1], testLimits)
		if err != nil {
			t.Fatal(err)
		}
		ppl, pplErr := bindSample(t, statement, func(*translate.Options) {})
		sql, sqlErr := bindSQL(t, twins[0], func(*translate.Options) {})
		if err := errors.Join(pplErr, sqlErr); err != nil {
			t.Fatalf("%s: %v", twins[0], err)
		}
		if plan.Fingerprint(sql.Root) != plan.Fingerprint(ppl.Root) {
			t.Errorf("%s gives\n%sand its twin\n%s", twins[0], plan.Format(sql.Root), plan.Format(ppl.Root))
		}
	}
}

func TestSQLGivesTablesTheirTimeRanges(t *testing.T) {
	const recent = "l.@timestamp >= now() - INTERVAL 1 HOUR"
	for query, isBounded := range map[string]bool{
		"SELECT host FROM logs l WHERE " + recent:                                                 true,
		"WITH r AS (SELECT host FROM logs l WHERE " + recent + ") SELECT count(*) FROM r":         true,
		"SELECT l.host FROM hosts h LEFT JOIN logs l ON l.host = h.host WHERE " + recent:          true,
		"SELECT l.host FROM hosts h LEFT JOIN logs l ON l.host = h.host AND " + recent:            true,
		"SELECT l.host FROM hosts h RIGHT JOIN logs l ON l.host = h.host AND " + recent:           false,
		"SELECT l.host FROM hosts h JOIN logs l ON l.host = h.host WHERE status = 1 OR " + recent: false,

		"SELECT host FROM (SELECT * FROM logs) l WHERE " + recent:                                           true,
		"SELECT host FROM (SELECT * FROM (SELECT host, x.@timestamp FROM logs x) m) l WHERE " + recent:      true,
		"WITH r AS (SELECT @timestamp AS at FROM logs) SELECT 1 FROM r WHERE at >= now() - INTERVAL 1 HOUR": true,
		"SELECT h.host FROM hosts h JOIN (SELECT * FROM logs) l ON l.host = h.host WHERE " + recent:         true,
		"SELECT host FROM (SELECT * FROM logs LIMIT 5) l WHERE " + recent:                                   false,
		"SELECT n FROM (SELECT @timestamp, count(*) OVER () AS n FROM logs) l WHERE " + recent:              false,
		"SELECT 1 FROM (SELECT @timestamp + INTERVAL 1 DAY AS `@timestamp` FROM logs) l WHERE " + recent:    false,
		"SELECT 1 FROM (SELECT max(@timestamp) AS `@timestamp` FROM logs) l WHERE " + recent:                false,
	} {
		var from time.Time
		_, err := bindSQL(t, query, func(options *translate.Options) {
			options.Tables = func(patterns []string, window translate.Window) ([]*schema.Table, error) {
				if patterns[0] == "logs" && window.Path == "@timestamp" {
					from = window.From
				}
				return sampleTables[patterns[0] == "hosts"], nil
			}
		})
		if err != nil || from.Equal(time.Unix(1_700_000_000-3600, 0)) != isBounded {
			t.Errorf("%s reads from %v: %v", query, from, err)
		}
	}
}

func TestSQLIgnoresTheSettingsOfPPL(t *testing.T) {
	const text = `SELECT status / 2 FROM logs l FULL JOIN hosts h ON l.host = h.host
		WHERE l.host LIKE 'A%' AND l.host IN (SELECT host FROM hosts) AND EXISTS (SELECT 1 FROM hosts x WHERE x.host = l.host)`
	usual, usualErr := bindSQL(t, text, func(*translate.Options) {})
	strict, strictErr := bindSQL(t, text, func(options *translate.Options) {
		options.Env.Settings.JoinMaxOut = 1
		options.Env.Settings.SubsearchMaxOut = 1
		options.Env.Settings.LegacyPreferred = false
	})
	if err := errors.Join(usualErr, strictErr); err != nil {
		t.Fatal(err)
	}
	if plan.Fingerprint(usual.Root) != plan.Fingerprint(strict.Root) {
		t.Errorf("the settings change the plan to\n%s", plan.Format(strict.Root))
	}
}

// TestSQLErrors holds the codes, which decide what the plugin is asked, and where each error points.
func TestSQLErrors(t *testing.T) {
	doubling := "WITH t0 AS (SELECT 1 AS a)"
	for i := range 40 {
		doubling += fmt.Sprintf(", t%d AS (SELECT x.a FROM t%d x, t%[2]d y)", i+1, i)
	}
	for _, c := range []struct {
		text string
		code diag.Code
		at   string
	}{
		{"DELETE FROM logs", diag.Unsupported, "DELETE"},
		{"WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r", diag.Unsupported, "RECURSIVE"},
		{"SELECT 1 FROM logs WHERE status > ALL (SELECT status FROM logs)", diag.Unsupported, "ALL"},
		{"SELECT sum(bytes) OVER (ORDER BY status RANGE 1 PRECEDING) FROM logs", diag.Unsupported, "OVER"},
		{"SELECT count(*) FROM logs GROUP BY date_histogram(field='ts')", diag.Syntax, "date_histogram"},
		{"SELECT 1; SELECT 2", diag.Syntax, "SELECT 2"},
		{"SELECT 'open FROM logs", diag.Syntax, "'open"},
		{"SELECT status-1, nothing FROM logs", diag.UnknownField, "nothing"},
		{"SELECT (SELECT status FROM hosts) FROM logs GROUP BY host", diag.Semantic, "status"},
		{"SELECT " + strings.Repeat("(", 1000), diag.LimitExceeded, "("},
		{"SELECT 1 FROM " + strings.Repeat("(", 1000), diag.LimitExceeded, "("},
		{"SELECT 1" + strings.Repeat(" + 1", 1000), diag.LimitExceeded, ""},
		{"SELECT 1 FROM logs" + strings.Repeat(", hosts", 100), diag.LimitExceeded, ""},
		{"SELECT 1" + strings.Repeat(" UNION SELECT 1", 100), diag.LimitExceeded, ""},
		{doubling + " SELECT * FROM t40", diag.LimitExceeded, ""},
	} {
		_, err := bindSQL(t, c.text, func(options *translate.Options) { options.UnmappedFields = "error" })
		fault, ok := errors.AsType[*diag.Error](err)
		if !ok || fault.Code != c.code || !strings.HasPrefix(c.text[fault.Span.Start:], c.at) {
			t.Errorf("%.80s: got %#v, want %s at %s", c.text, err, c.code, c.at)
		}
	}
}

// A name that a table is asked for and lacks makes every check of its mappings read them whole.
func TestSQLAsksTablesOnlyForTheirNames(t *testing.T) {
	const text = `SELECT h.host AS who, count(*) AS n FROM logs l JOIN hosts h ON l.host = h.host
		WHERE l.status > 1 GROUP BY who HAVING n > 1 ORDER BY n`
	query, err := bindSQL(t, text, func(*translate.Options) {})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(query.Needs[0].Fields, []string{"host", "status"}) || !slices.Equal(query.Needs[1].Fields, []string{"host"}) {
		t.Errorf("got %v", query.Needs)
	}
}
