package read

import (
	"context"
	"errors"
	"math"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/pattern"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// numberRange is the documents from one _seq_no to another, inclusive.
type numberRange struct{ from, to int64 }

var allNumbers = numberRange{0, math.MaxInt64}

// mostScriptParts is where lines are so varied that counting them saves nothing.
const mostScriptParts = 16

func (r *patternReader) body(script *painless.Sequences, part numberRange) dsl.Object {
	query := r.search.Query()
	if part != allNumbers {
		query = dsl.All(query, dsl.Object{"range": dsl.Object{"_seq_no": dsl.Object{"gte": part.from, "lte": part.to}}})
	}
	return dsl.Object{"size": 0, "track_total_hits": false, "query": query, "aggs": dsl.Object{"sequences": script.Aggregation()}}
}

// runScript gives up if the work cannot be split, or only into too many parts.
func (r *patternReader) runScript(ctx context.Context, script *painless.Sequences) (plan.Rows, error) {
	noteStrategy(ctx, pushdown.PatternScript)
	parts := &scriptParts{reader: r, script: script, decoder: r.search.Table.NewDecoder(r.paths())}
	result, err := parts.fetch(ctx, allNumbers)
	overflow := result.Get("parts").Int()
	switch {
	case err != nil:
		return nil, err
	case overflow == 0:
		return plan.RowsOf(parts.decode(result)), nil
	case overflow > mostScriptParts:
		return nil, unusable("the lines are too varied to count on the nodes", pushdown.PatternScript)
	}
	if parts.snapshot, err = r.search.openSnapshot(ctx, pushdown.MapPatternsRule); err != nil {
		return nil, err
	}
	return owningSnapshot(ctx, parts.snapshot, func() (plan.Rows, error) { return parts, parts.split(ctx, allNumbers, overflow) })
}

// scriptParts runs the script on ranges of a snapshot, and splits those that overflow.
type scriptParts struct {
	reader   *patternReader
	script   *painless.Sequences
	decoder  *schema.Decoder
	snapshot *cluster.Snapshot
	waiting  []numberRange
}

func (s *scriptParts) send(ctx context.Context, body dsl.Object) (gjson.Result, error) {
	// One reduce over all shards keeps them in order.
	query := url.Values{"batched_reduce_size": {strconv.Itoa(math.MaxInt32)}}
	search := s.reader.search
	reply, err := search.cluster.Search(ctx, cluster.Search{Of: search.Table, In: s.snapshot, Query: query, Body: body})
	return gjson.Get(reply, "aggregations"), err
}

func (s *scriptParts) fetch(ctx context.Context, part numberRange) (gjson.Result, error) {
	aggregations, err := s.send(ctx, s.reader.body(s.script, part))
	return aggregations.Get("sequences.value"), err
}

// split queues the occupied stretch of a range in pieces. That ends, because a
// single number is one document per shard, which always fits.
func (s *scriptParts) split(ctx context.Context, part numberRange, overflow int64) error {
	body := s.reader.body(s.script, part)
	body["query"] = dsl.WithoutScripts(body["query"].(dsl.Object))
	body["aggs"] = dsl.Object{"numbers": dsl.Object{"stats": dsl.Object{"field": "_seq_no"}}}
	aggregations, err := s.send(ctx, body)
	if err != nil {
		return err
	}
	if part.from == part.to {
		return errors.New("the patterns script overflowed on one document")
	}
	from, to := int64(aggregations.Get("numbers.min").Float()), int64(aggregations.Get("numbers.max").Float())
	width := (to-from)/(overflow+1) + 1
	for ; from <= to; from += width {
		s.waiting = append(s.waiting, numberRange{from, min(from+width-1, to)})
	}
	return nil
}

func (s *scriptParts) Next(ctx context.Context) ([]value.Row, error) {
	for len(s.waiting) > 0 {
		part := s.waiting[0]
		s.waiting = s.waiting[1:]
		result, err := s.fetch(ctx, part)
		if overflow := result.Get("parts").Int(); overflow > 0 {
			err = s.split(ctx, part, overflow)
		}
		if rows := s.decode(result); err != nil || len(rows) > 0 {
			return rows, err
		}
	}
	return nil, nil
}

func (s *scriptParts) Close() {}

func (s *scriptParts) decode(result gjson.Result) []value.Row {
	indices := result.Get("indices").Array()
	var rows []value.Row
	auto, _ := pattern.Lookup(pattern.Auto)
	mask, _ := auto.NewMasker("", 0) // which never fails
	for _, entry := range result.Get("entries").ForEach {
		cells := entry.Array()
		sequence, row := cells[0], value.Row{}
		if len(s.script.Keys) > 0 {
			key := sequence.Array()
			sequence = key[0]
			for i, stored := range key[1:] {
				row = append(row, s.convert(i+1, stored))
			}
		}
		if line, unmasked := strings.CutPrefix(sequence.Str, painless.Unmasked); unmasked && s.script.Auto {
			masked, _ := mask(line)
			sequence.Str = string(masked)
		}
		var samples []value.Value
		for _, sample := range cells[2].ForEach {
			parts := sample.Array()
			shard := parts[2].Int()
			place := plan.AppendPlace(nil, value.OfLong(parts[1].Int()), value.OfString(indices[shard].Str), value.OfLong(shard))
			samples = append(samples, plan.NewSample(place, s.convert(0, parts[0])))
		}
		rows = append(rows, append(row, value.FromJSON(sequence), value.OfLong(cells[1].Int()), value.OfArray(samples)))
	}
	return rows
}

// convert reads what _source holds for the line (0) or a key, as a scan would.
func (s *scriptParts) convert(cell int, stored gjson.Result) value.Value {
	if cell == 0 && stored.Type == gjson.String {
		return value.OfString(stored.Str)
	}
	path := value.OfString(s.reader.paths()[cell]).String()
	return s.decoder.Hit(gjson.Parse(`{"_source":{` + path + ":" + stored.Raw + "}}"))[cell]
}
