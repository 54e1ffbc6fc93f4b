package simulation

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/migrate"
	"pplproxy/migrate/move"
	"pplproxy/migrate/move/route"
)

// TestVersion1 goes on from each moment of a move in format version 1. The file has what that release stored, in order,
// during a start, a switch that failed, a switch, a revert, a switch and the end: the cluster, the path and the document.
func TestVersion1(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.txt")
	if err != nil {
		t.Fatal(err)
	}
	lines, clients := strings.Split(strings.TrimSpace(string(text)), "\n"), newClients(t)
	for count := 1; count <= len(lines); count++ {
		synctest.Test(t, func(t *testing.T) {
			w := quietWorld()
			w.restore(lines[:count])
			if w.record.ID == "" {
				return
			}
			w.live(clients, w.goOn)
			if len(w.failures) > 0 {
				t.Errorf("after line %d: %s\n%s", count, w.failures[0], w.story())
			}
		})
	}
}

// quietWorld has no faults, and one index.
func quietWorld() *world {
	w := newWorld(0, "")
	w.plan = plan{latency: 10 * time.Millisecond, think: 2 * time.Second, newIndexEvery: time.Hour, readsAliases: true}
	w.traps = nil
	w.models = []*model{newModel(w, migrate.Upstream), newModel(w, "new")}
	w.fill(w.models[0])
	return w
}

// restore gives both clusters the index, and what was stored about it.
func (w *world) restore(lines []string) {
	for _, m := range w.models {
		m.create(ordersIndex, map[string]string{}).aliases[ordersAlias] = "{}"
		m.apply(operation{verb: "index", index: ordersIndex, id: "k0", source: sourceOf("a")})
	}
	w.ledger.keys = []*key{{index: ordersIndex, id: "k0", allowed: []string{sourceOf("a")}}}
	for _, line := range lines {
		fields := strings.SplitN(line, " ", 3)
		for _, m := range w.models {
			if m.name == fields[0] {
				m.serve(request{method: "PUT", path: fields[1], body: fields[2]})
			}
		}
		for i, uuid := range gjson.Get(fields[2], "copies."+ordersIndex).Array() {
			x := w.models[i].indices[ordersIndex]
			x.uuid = uuid.Str
			x.settings["index.uuid"] = uuid.Str
		}
	}
	for _, m := range w.models {
		if m.name == w.record.BlockedOn {
			m.indices[ordersIndex].settings["index.blocks.write"] = "true"
		}
	}
}

// goOn switches a move that runs, there and back.
func (w *world) goOn() {
	time.Sleep(10 * time.Second) // for a switch of the old release to be given up
	w.mutex.Lock()
	met := w.record
	w.mutex.Unlock()
	for turn := met.Turn + 1; turn <= met.Turn+2 && !met.Ended; turn++ {
		w.switchTo(turn)
	}
}

// TestEndedMovesAreBounded also has a move that was switched, whose route must outlast the others.
func TestEndedMovesAreBounded(t *testing.T) {
	clients := newClients(t)
	synctest.Test(t, func(t *testing.T) {
		w := quietWorld()
		w.models[0].create("archive", map[string]string{})
		w.live(clients, func() {
			p := w.anyProxy()
			for i := range 50 {
				name, index := fmt.Sprint("move", i), "archive"
				if i == 0 {
					index = movedPattern
				}
				_, err := p.StartMove(p.life, name, route.Spec{Index: index, To: "new"})
				if err == nil && i == 0 {
					_, err = p.Moves.Switch(p.life, name, false, move.DefaultPatience, move.Choices{})
				}
				if err == nil {
					err = p.Moves.End(p.life, name)
				}
				if err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		})
		for _, m := range w.models {
			names := gjson.Get(m.stored[recordsPath].source, "moves.@values.#.name")
			if len(names.Array()) > 18 || !strings.Contains(names.Raw, `"move0"`) || len(m.stored) > 1 || len(m.pipelines) > 0 {
				t.Errorf("%s keeps %d documents, %d pipelines and the moves %s", m.name, len(m.stored), len(m.pipelines), names.Raw)
			}
		}
		if len(w.failures) > 0 {
			t.Error(w.failures[0])
		}
	})
}
