package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pplproxy/internal/sample"
)

const (
	attributes = "bench-attributes"
	// Each trial has its own documents, with diffFields fields of five values.
	diffFields, diffTrials, trialDocs = 50, 120, 1000
)

// plantedShare is the share of a trial's selected documents in which one field is set to v0. Half of the trials have none.
func plantedShare(trial int) float64 { return []float64{0, 0.2, 0, 0.3, 0, 0.5}[trial%6] }

func attributesIndex() sample.Index {
	properties := `"trial":{"type":"integer"},"late":{"type":"boolean"}`
	for field := range diffFields {
		properties += fmt.Sprintf(`,"f%d":{"type":"keyword"}`, field)
	}
	return sample.Index{
		Name: attributes, Settings: Settings(2), Mapping: `{"properties":{` + properties + `}}`, Count: diffTrials * trialDocs,
		Append: func(out []byte, i int) []byte {
			r, trial := rand.New(rand.NewPCG(uint64(i), 23)), i/trialDocs
			late := r.IntN(3) == 0
			out = fmt.Appendf(out, `{"trial":%d,"late":%t`, trial, late)
			for field := range diffFields {
				v := r.IntN(5)
				if late && field == trial%diffFields && r.Float64() < plantedShare(trial) {
					v = 0
				}
				out = fmt.Appendf(out, `,"f%d":"v%d"`, field, v)
			}
			return append(out, '}')
		},
	}
}

func BenchmarkDiff(b *testing.B) {
	s := Setup(b)
	auto := patternsQuery(Logs, "auto")
	s.Compare("diff of patterns", 5, s.PPL("source="+Logs+" | diff status >= 500 patterns=message").Unchecked(), s.PPLAt("patterns", s.Proxy.Endpoint, auto)).
		AtMost("patterns", 1.2, 0)
	share := 100 * float64(s.BytesMoved(auto, "strategy=pattern_script")) / float64(s.Scan(Logs, []string{"message"}, func(gjson.Result) {}))
	s.Figure("automatic patterns by script, bytes moved", fmt.Sprintf("%.2f%% of pull's", share), "under 2%", share < 2)

	s.Ensure(attributesIndex())
	var fields []string
	terms := map[string]any{}
	for field := range diffFields {
		name := fmt.Sprint("f", field)
		fields, terms[name] = append(fields, name), map[string]any{"terms": map[string]any{"field": name}}
	}
	diff := " | diff late = true by " + strings.Join(fields, ", ")
	byHand := s.Request("floor", attributes, map[string]any{"size": 0, "aggs": map[string]any{"sides": map[string]any{
		"terms": map[string]any{"field": "late"}, "aggs": terms,
	}}}, func(gjson.Result) []string { return nil })
	s.Compare("diff of 50 fields", 9, s.PPL("source="+attributes+diff).Unchecked(), byHand.Unchecked()).AtMost("floor", 2, 0)

	found, trials := map[float64]int{}, map[float64]int{}
	for trial := range diffTrials {
		reply := s.Proxy.PPL(b, fmt.Sprintf("source=%s | where trial = %d%s", attributes, trial, diff))
		if reply.Status != http.StatusOK {
			b.Fatal(reply.Body)
		}
		first, planted := reply.Get("datarows.0"), plantedShare(trial)
		trials[planted]++
		if (planted == 0 && first.Exists()) || (first.Get("0").Str == fields[trial%diffFields] && first.Get("1").Str == "v0") {
			found[planted]++
		}
	}
	s.Figure("diff reports something where nothing was planted", fmt.Sprintf("%d of %d", found[0], trials[0]), "under 5%", 20*found[0] < trials[0])
	for _, planted := range []float64{0.2, 0.3, 0.5} {
		s.Figure(fmt.Sprintf("a value planted in %.0f%% of a third of %d rows ranks first", 100*planted, trialDocs),
			fmt.Sprintf("%d of %d", found[planted], trials[planted]), "95%", 20*found[planted] >= 19*trials[planted])
	}
}
