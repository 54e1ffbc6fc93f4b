package compat

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestDiff(t *testing.T) {
	t.Parallel()
	node := harness.Node(t)
	index, random := node.Prefix(t)+"spans", rand.New(rand.NewPCG(23, 1))
	var documents []string
	slow, newErrors := 0, 0
	for i := range 6000 {
		build, zone, ms := random.IntN(4), random.IntN(5), random.IntN(100)
		if build == 2 && zone == 3 {
			ms, slow = ms+1000, slow+1
		}
		line := fmt.Sprintf("served order %d", i)
		if i >= 4000 && i%100 == 0 {
			line, newErrors = fmt.Sprintf("ledger refused entry %d", i), newErrors+1
		} else if random.IntN(100) < 30+8*(i/4000) {
			line = fmt.Sprintf("cache missed key k%d", i)
		}
		documents = append(documents, fmt.Sprintf(`{"@timestamp": %d, "id": "r%d", "build": "b%d", "place": {"zone": "z%d"}, "ms": %d, "coin": %t, "line": %q, "extra": {"tier": %d}}`,
			i*1000, i, build, zone, ms, random.IntN(2) == 0, line, build/2))
	}
	node.Load(t, index, 2, `{"properties": {"@timestamp": {"type": "date"}, "extra": {"type": "object", "dynamic": false}}}`, documents)
	proxy := harness.StartProxy(t, node.URL, "")
	const shown = " | head 1 | fields field, value, change, selected, baseline"
	for steps, want := range map[string]string{
		"diff ms > 500" + shown: fmt.Sprintf(`[["build, place.zone","b2, z3","new",%d,0]]`, slow),
		"diff ms > 500 by extra.tier limit=1 | fields field, value, change, selected": fmt.Sprintf(`[["extra.tier","1","up",%d]]`, slow),
		"diff @timestamp >= '1970-01-01 01:06:40' patterns=line" + shown + ", sample": fmt.Sprintf(`[["line","ledger refused entry <*>","new",%d,0,"ledger refused entry`, newErrors),
		"diff coin":               `[]`,
		"diff coin patterns=line": `[]`,
	} {
		for _, mode := range []string{"", "pushdown=false", "strategy=timeSlices", "strategy=pattern_script", "strategy=keptColumns"} {
			if reply := proxy.PPL(t, "source="+index+" | "+steps, mode); !strings.HasPrefix(strings.Replace(reply.Get("datarows").Raw, `place.zone, build","z3, b2`, `build, place.zone","b2, z3`, 1), want) {
				t.Errorf("%s %s: got %.600s, want %s", steps, mode, reply.Body, want)
			}
		}
	}
}
