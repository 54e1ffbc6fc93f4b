package cache

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"
)

// sliced has even a cheap query computed in slices.
const sliced = "strategy=timeSlices"

var firstTime = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func minute(n int) string { return firstTime.Add(time.Duration(n) * time.Minute).Format(time.DateTime) }

func event(at, n int) string {
	return fmt.Sprintf(`{"ts": %d, "k": "k%d", "n": %d, "line": "%s job %d"}`,
		firstTime.Add(time.Duration(at)*time.Minute).UnixMilli(), n%5, n, []string{"began", "ended the"}[n%2], n)
}

func (f *fixture) expectReuse(query, want string) {
	f.Helper()
	if status := f.ask(query, sliced); !strings.Contains(status, want) {
		f.Errorf("%s: %s, want %s", query, status, want)
	}
}

func TestOnlyChangedSlicesAreRead(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		var events []string
		for at := range 100 {
			events = append(events, event(at, at))
		}
		f.create("a", events...)
		between := func(from, to int) string {
			return fmt.Sprintf("source=~a | where ts >= '%s' and ts < '%s' | stats sum(n) by k", minute(from), minute(to))
		}
		f.expectReuse(between(10, 60), "reused 0 of 50 slices")
		f.expectReuse(between(12, 62), "reused 48 of 50 slices")
		f.direct(http.MethodPost, "/~a/_doc?refresh=true", event(20, 1000))
		f.expectReuse(between(12, 62), "reused 49 of 50 slices")
		f.direct(http.MethodDelete, "/~a/_doc/30?refresh=true", "")
		f.direct(http.MethodPut, "/~a/_doc/31?refresh=true", event(40, 7))
		f.expectReuse(between(12, 62), "reused 47 of 48 slices")
		f.expectReuse(between(20, 30), "reused 10 of 10 slices")
		f.expectReuse(between(0, 70), "reused 50 of 68 slices")

		f.direct(http.MethodPost, "/~a/_doc?refresh=true", `{"ts": ["2024-01-01T00:15:00Z", "2024-01-01T00:16:00Z"], "k": "k1", "n": 5}`)
		if status := f.ask(between(0, 70), sliced); strings.Contains(status, "reused") {
			f.Errorf("a document with two times was sliced: %s", status)
		}
	})
}

// The model is a map of documents, from which the totals are added up here.
func TestSlicesAndColumnsFollowAModel(t *testing.T) {
	steps := []string{
		"stats count(), avg(n), max(n) by span(ts, 10m), k",
		"rex field=line 'job (?<id>\\d)' | stats count() by id",
		"sort - n, ts | dedup k | fields k, n",
		"sort - n, ts | head 7 | fields n, ts",
		"rex field=line 'job (?<id>\\d+)' | eval id = sqrt(cast(id as int)) | stats dc(id), median(id), p90(id), count() by k",
		"eval group = n % 40 | dedup group | fields group, n",
		"sort k | head 9 | fields k, n",
		"top 3 k",
		"timechart timefield=ts span=30m sum(n) by k",
		"patterns line method=brain mode=aggregation | fields patterns_field, pattern_count | sort patterns_field",
		"patterns line method=auto mode=aggregation | fields patterns_field, pattern_count | sort patterns_field",
		"patterns line mode=aggregation | fields patterns_field, pattern_count | sort patterns_field",
	}
	// No slices serve these, and the order of the rows shows in each.
	scans := []string{"fields ts, n, line, _index, _id", "streamstats sum(n) as total by k | fields total", "dedup 2 k | fields n"}
	forEachCaller(t, func(f *fixture) {
		type place struct {
			index string
			id    int
		}
		random, model := rand.New(rand.NewPCG(19, 1)), map[place][2]int{}
		indices, now, serial, reuses := []string{"i0"}, 0, 0, 0
		keptReuses := 0
		f.create("i0")
		for round := range 12 {
			if round%5 == 4 {
				indices = append(indices, fmt.Sprint("i", len(indices)))
				f.create(indices[len(indices)-1])
			}
			var bulk strings.Builder
			for range 5 + 80/(round+1) {
				serial++
				at, where := now, place{indices[len(indices)-1], serial}
				kind := random.IntN(8)
				if kind < 3 { // late, updated or deleted
					at = random.IntN(now + 1)
				} else {
					now++
				}
				if kind < 2 {
					where = place{indices[random.IntN(len(indices))], random.IntN(serial)}
				}
				target := fmt.Sprintf(`{"_index": "~%s", "_id": "%d"}`, where.index, where.id)
				if kind == 0 {
					fmt.Fprintf(&bulk, "{\"delete\": %s}\n", target)
					delete(model, where)
				} else {
					fmt.Fprintf(&bulk, "{\"index\": %s}\n%s\n", target, event(at, serial))
					model[where] = [2]int{at, serial}
				}
			}
			f.direct(http.MethodPost, "/_bulk?refresh=true", bulk.String())
			window := fmt.Sprintf("source=~i* | where ts > '%s' and ts <= '%s' | ", minute(now-120), minute(now))
			count, sum := 0, 0
			for _, document := range model {
				if document[0] > now-120 {
					count, sum = count+1, sum+document[1]
				}
			}
			for _, strategy := range []string{sliced, kept} {
				reply := f.proxy.PPL(f, f.named(window+"stats count(), sum(n)"), strategy)
				if got, want := reply.Get("datarows|@ugly").Raw, fmt.Sprintf("[[%d,%d]]", count, sum); got != want {
					f.Errorf("round %d, %s: got %s, want %s", round, strategy, got, want)
				}
			}
			for _, step := range []string{scans[0], scans[1+round%2], steps[round]} {
				if status := f.ask(window+step, kept); strings.Contains(status, "they had") && !strings.Contains(status, "they had 0") {
					keptReuses++
				}
			}
			for _, step := range steps {
				if status := f.ask(window+step, sliced); strings.Contains(status, "reused") && !strings.Contains(status, "reused 0") {
					reuses++
				}
			}
		}
		if reuses < 9*len(steps) || keptReuses < 30 {
			f.Errorf("only %d reuses of slices and %d of columns, so little was tested", reuses, keptReuses)
		}
	})
}
