package tables

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"

	"pplproxy/compat-tests/harness"
)

type row struct {
	ID   int    `json:"id"`
	TS   int64  `json:"ts"`
	N    int64  `json:"n"`
	Hi   int64  `json:"hi"`
	Seen int64  `json:"seen"`
	Mean int64  `json:"mean"`
	Note string `json:"note"`
}

const keys = 12

// deliver sends every batch twice, shuffled, from four writers through two proxies.
// It returns the rows by key, and the stored row of each key.
func deliver(t *testing.T, properties string) (sent map[int][]row, stored map[int]map[string]float64, notes map[int]string) {
	f, random := withTable(t, properties), rand.New(rand.NewPCG(9, 1))
	type delivery struct{ key, body string }
	var deliveries []delivery
	sent = map[int][]row{}
	for batch := range 40 {
		lines := make([]string, 1+random.IntN(25))
		for i := range lines {
			n := random.Int64N(2000) - 1000
			r := row{ID: random.IntN(keys), TS: random.Int64N(60) - 30, N: n, Hi: n, Seen: n, Mean: n, Note: fmt.Sprint(batch, "/", i)}
			line, _ := json.Marshal(r)
			sent[r.ID], lines[i] = append(sent[r.ID], r), string(line)
		}
		once := delivery{strconv.Itoa(batch), bulkOf(lines...)}
		deliveries = append(deliveries, once, once)
	}
	random.Shuffle(len(deliveries), func(i, j int) { deliveries[i], deliveries[j] = deliveries[j], deliveries[i] })
	proxies := []harness.Endpoint{f.proxy, f.startProxy()}
	var writers sync.WaitGroup
	for writer, share := range slices.Collect(slices.Chunk(deliveries, len(deliveries)/4)) {
		writers.Go(func() {
			for _, d := range share {
				reply, err := proxies[writer%2].With("Idempotency-Key", d.key).Try(http.MethodPost, "/"+f.index+"/_bulk", d.body)
				if err != nil || reply.Status != http.StatusOK || reply.Get("errors").Bool() {
					t.Errorf("bulk: %v %s", err, reply.Body)
				}
			}
		})
	}
	writers.Wait()
	f.expect("stats count()", fmt.Sprintf("[[%d]]", keys))
	stored, notes = map[int]map[string]float64{}, map[int]string{}
	for id := range keys {
		source := f.node.Must(t, http.MethodGet, fmt.Sprintf("/%s/_doc/%d", f.index, id), nil).Get("_source")
		stored[id], notes[id] = map[string]float64{}, source.Get("note").Str
		for name, cell := range source.Map() {
			stored[id][name] = cell.Num
		}
	}
	return sent, stored, notes
}

func TestConcurrentFirstRow(t *testing.T) {
	sent, stored, notes := deliver(t, firstRow)
	for id, rows := range sent {
		// In any serial order of bulks, the winner is its bulk's first row of the key.
		i := slices.IndexFunc(rows, func(r row) bool { return r.Note == notes[id] })
		var batch, previous int
		_, _ = fmt.Sscanf(notes[id], "%d/", &batch)
		if i > 0 {
			_, _ = fmt.Sscanf(rows[i-1].Note, "%d/", &previous)
		}
		if i < 0 || (i > 0 && previous == batch) || stored[id]["n"] != float64(rows[i].N) {
			t.Errorf("key %d holds row %q: %v", id, notes[id], stored[id])
		}
	}
}

func TestConcurrentVersion(t *testing.T) {
	sent, stored, notes := deliver(t, byVersion)
	for id, rows := range sent {
		newest := slices.MaxFunc(rows, func(a, b row) int { return int(a.TS - b.TS) }).TS
		if !slices.ContainsFunc(rows, func(r row) bool { return r.TS == newest && r.Note == notes[id] && stored[id]["n"] == float64(r.N) }) {
			t.Errorf("key %d holds %v, but its highest version is %d", id, stored[id], newest)
		}
	}
}

func TestConcurrentAggregate(t *testing.T) {
	sent, stored, _ := deliver(t, aggregate)
	for id, rows := range sent {
		sum, highest := int64(0), rows[0].Hi
		for _, r := range rows {
			sum, highest = sum+r.N, max(highest, r.Hi)
		}
		count := float64(len(rows))
		for column, want := range map[string]float64{"n": float64(sum), "hi": float64(highest), "seen": count, "mean": float64(sum) / count} {
			if stored[id][column] != want {
				t.Errorf("key %d: %s is %v, want %v", id, column, stored[id][column], want)
			}
		}
	}
}
