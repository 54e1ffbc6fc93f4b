package compat

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func TestTimeZones(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	index := node.Prefix(t) + "times"
	var documents []string
	for _, start := range []string{"2024-03-30T12:00:00Z", "2024-10-26T12:00:00Z"} { // Berlin's clocks change in both nights
		first, _ := time.Parse(time.RFC3339, start)
		for i := range 4 * 48 {
			documents = append(documents, fmt.Sprintf(`{"@timestamp": "%s"}`, first.Add(time.Duration(i)*15*time.Minute).Format(time.RFC3339)))
		}
	}
	node.Load(t, index, 1, "", documents)
	proxy := harness.StartProxy(t, node.URL, "").Uncached() // so that a query runs again
	ask := func(zone, steps, mode string) string {
		reply := proxy.Do(t, http.MethodPost, "/_plugins/_ppl?"+mode, map[string]string{"query": "source=" + index + " " + steps, "time_zone": zone})
		return cmp.Or(reply.Get("datarows").Raw, reply.Get("error.reason").Str)
	}
	for steps, want := range map[string]string{
		"| head 1": `[["2024-03-30 13:00:00"]]`,
		"| where @timestamp >= '2024-03-31' and @timestamp < '2024-04-01 00:00:00' | stats count()":           `[[92]]`,
		"earliest='2024-10-27 00:00:00' latest='2024-10-27 23:59:59' | stats count() by span(@timestamp, 1d)": `[[100,"2024-10-27 00:00:00"]]`,
		"| where @timestamp = '2024-03-30T12:00:00Z' | eval h = hour(@timestamp), d = date_format(@timestamp, '%H:%i'), s = cast(@timestamp as string), " +
			"u = unix_timestamp(@timestamp) = unix_timestamp('2024-03-30 13:00:00') | fields h, d, s, u": `[[13,"13:00","2024-03-30 13:00:00",true]]`,
		"| head 1 | eval day = @timestamp + interval 1 day, hours = @timestamp + interval 24 hour, long = day - @timestamp | fields day, hours, long": `[["2024-03-31 13:00:00","2024-03-31 14:00:00",82800.0]]`,
		"| where date(@timestamp) = '2024-10-27' and hour(@timestamp) = 2 | timechart cont=true span=1h count()":                                      `[["2024-10-27 02:00:00",4],["2024-10-27 02:00:00",4]]`,
		"| head 1 | bin @timestamp span=1d": `[["2024-03-30 00:00:00"]]`,
		"| head 1 | eval t = earliest('@d', timestamp(curdate())), f = earliest('@d+1s', timestamp(curdate())) | fields t, f": `[[true,false]]`,
	} {
		for _, mode := range []string{"", "pushdown=false"} {
			if got := ask("Europe/Berlin", steps, mode); got != want {
				t.Errorf("%s %s: got %s, want %s", steps, mode, got, want)
			}
		}
	}
	for _, zone := range []string{"Europe/Berlin", "Asia/Kolkata", "-03:30"} {
		for _, span := range []string{"20m", "1h", "2h", "3h", "7h", "1d", "2d", "1w", "1M"} {
			steps := "| stats count() by span(@timestamp, " + span + ")"
			for range 2 { // the second goes by another strategy
				if pushed, plain := ask(zone, steps, ""), ask(zone, steps, "pushdown=false"); pushed != plain {
					t.Errorf("%s in %s:\n%s\n%s", span, zone, pushed, plain)
				}
			}
		}
	}
	if got := ask("Mars/Olympus", "", ""); !strings.Contains(got, "unknown time_zone") {
		t.Errorf("an unknown zone gives %s", got)
	}
}
