package tables

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestALateDeleteInAnAggregateTable(t *testing.T) {
	f := withStream(t, summed)
	events := func(id string) []string {
		key := `{"id":"` + id + `",`
		return []string{key + `"lsn":1,"n":100}`, key + `"lsn":3,"n":5}`, key + `"lsn":2,"__deleted":true}`}
	}
	f.write("noop created noop", events("together")...)
	f.write("created", events("apart")[0])
	f.write("updated", events("apart")[1])
	if reply := f.write("400", events("apart")[2]); !strings.Contains(reply.Body, "column [n]") {
		t.Errorf("the error does not say why: %s", reply.Body)
	}
	f.write("updated", `{"id":"apart","lsn":1,"n":1}`)
	f.write("noop noop created", `{"id":"tie","lsn":2,"n":10}`, `{"id":"tie","lsn":2,"__deleted":true}`, `{"id":"tie","lsn":2,"n":1}`)
	f.expect("sort id | fields id, n", `[["apart",106],["tie",1],["together",5]]`)
}

var everyFunction = map[string]string{
	"n": "sum", "cost": "sum", "seen": "count", "mean": "avg", "hi": "max", "lo": "min",
	"first": "first_value", "last": "last_value", "note": "",
}

// event is a row, a delete with a version, or a delete without one.
type event struct {
	id, version int
	values      map[string]int
	deletes     bool
	failed      bool
}

func (e *event) lines() string {
	if e.version == 0 {
		return fmt.Sprintf(`{"delete":{"_id":"%d"}}`+"\n", e.id)
	}
	row := map[string]any{"id": e.id, "ts": e.version}
	for name, n := range e.values {
		row[name] = n
	}
	if e.deletes {
		row["gone"] = true
	}
	text, _ := json.Marshal(row)
	return bulkOf(string(text))
}

// modelRow folds the events that did not fail, knowing nothing of bulks.
func modelRow(events []*event) map[string]float64 {
	var rows []*event
	deleted := 0
	for _, e := range events {
		switch {
		case e.failed:
		case e.version == 0:
			rows = nil
		case e.deletes:
			rows = slices.DeleteFunc(rows, func(row *event) bool { return row.version <= e.version })
			deleted = max(deleted, e.version)
		case e.version >= deleted:
			rows = append(rows, e)
		}
	}
	slices.SortStableFunc(rows, func(a, b *event) int { return cmp.Compare(a.version, b.version) })
	want := map[string]float64{}
	for name, function := range everyFunction {
		var values []float64
		var sum float64
		for _, row := range rows {
			want["id"], want["ts"] = float64(row.id), float64(row.version)
			if n, ok := row.values[name]; ok {
				values = append(values, float64(n))
				sum += float64(n)
			}
		}
		if count := len(values); count > 0 {
			want[name] = map[string]float64{
				"sum": sum, "count": float64(count), "avg": sum / float64(count), "max": slices.Max(values), "min": slices.Min(values),
				"first_value": values[0], "last_value": values[count-1], "": values[count-1],
			}[function]
		}
	}
	return want
}

func withEveryFunction(t *testing.T) *fixture {
	return withTable(t, strings.Replace(aggregate, `"at": "max", `, "", 1)+
		`, "table.merge-engine.version.column": "ts", "table.delete.column": "gone", "table.delete.value": "true"`)
}

func randomEvent(random *rand.Rand, id, version int) *event {
	e := &event{id: id, version: version, deletes: random.IntN(4) == 0, values: map[string]int{}}
	for _, name := range []string{"n", "cost", "seen", "mean", "hi", "lo", "first", "last", "note"} {
		if random.IntN(3) == 0 {
			e.values[name] = random.IntN(50)
		}
	}
	return e
}

// sendEvents marks those that fail. Only a delete may, and it must say why.
func (f *fixture) sendEvents(to harness.Endpoint, events []*event) {
	var body strings.Builder
	for _, e := range events {
		body.WriteString(e.lines())
	}
	for i, outcome := range to.Do(f, http.MethodPost, "/"+f.index+"/_bulk", body.String()).Get("items").Array() {
		failure := outcome.Get("*.error")
		if events[i].failed = failure.Exists(); failure.Exists() && (!events[i].deletes || !strings.Contains(failure.Raw, "came too late")) {
			f.Errorf("%s fails with %s", events[i].lines(), failure.Raw)
		}
	}
}

func (f *fixture) expectModel(id int, events []*event) {
	got := map[string]float64{}
	for name, cell := range f.node.Do(f, http.MethodGet, fmt.Sprintf("/%s/_doc/%d", f.index, id), nil).Get("_source").Map() {
		if !cell.IsObject() {
			got[name] = cell.Num
		}
	}
	if want := modelRow(events); fmt.Sprint(got) != fmt.Sprint(want) {
		var history strings.Builder
		for _, e := range events {
			fmt.Fprintf(&history, "%+v\n", *e)
		}
		f.Errorf("key %d holds\n%v, want\n%v after\n%s", id, got, want, &history)
	}
}

// Each key gets its own events, in its own order, cut into bulks in its own way.
func TestAggregateRowsDoNotDependOnBatching(t *testing.T) {
	t.Parallel()
	seed, keys := harness.Exploration(29, 300)
	f, random := withEveryFunction(t), rand.New(rand.NewPCG(seed, 1))
	bulks, histories := make([][]*event, 6), make([][]*event, keys)
	for id := range histories {
		at := 0
		for range 2 + random.IntN(7) {
			histories[id] = append(histories[id], randomEvent(random, id, random.IntN(9)))
			if random.IntN(1+id%4) == 1 {
				at = min(at+1, len(bulks)-1)
			}
			bulks[at] = append(bulks[at], histories[id][len(histories[id])-1])
		}
	}
	for _, events := range bulks {
		if len(events) > 0 {
			f.sendEvents(f.proxy, events)
		}
	}
	deletes, refused := 0, 0
	for id, events := range histories {
		f.expectModel(id, events)
		for _, e := range events {
			if e.deletes {
				deletes++
			}
			if e.failed {
				refused++
			}
		}
	}
	if refused == 0 || refused*4 > deletes {
		t.Errorf("%d of %d deletes were refused, want a few", refused, deletes)
	}
}

// With one version for each event, no order changes the row that the events must give.
func TestAggregateDeletesRaceWithRows(t *testing.T) {
	t.Parallel()
	seed, keys := harness.Exploration(29, 150)
	f, random := withEveryFunction(t), rand.New(rand.NewPCG(seed, 2))
	proxies := []harness.Endpoint{f.proxy, f.startProxy()}
	const writers, waves = 4, 5
	histories := make([][]*event, keys)
	var bulks [writers][waves][]*event
	for id := range histories {
		for version := 1; version <= 4; version++ {
			e := randomEvent(random, id, version)
			histories[id] = append(histories[id], e)
			bulk := &bulks[random.IntN(writers)][id%waves]
			*bulk = append(*bulk, e)
		}
	}
	for wave := range waves {
		var sending sync.WaitGroup
		for writer := range writers {
			sending.Go(func() { f.sendEvents(proxies[writer%2], bulks[writer][wave]) })
		}
		sending.Wait()
	}
	checked := 0
	for id, events := range histories {
		if !slices.ContainsFunc(events, func(e *event) bool { return e.failed }) {
			f.expectModel(id, events)
			checked++
		}
	}
	if checked*2 < len(histories) {
		t.Errorf("only %d of %d keys had no failure", checked, len(histories))
	}
}
