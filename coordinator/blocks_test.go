package coordinator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/settings"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/translate"
	"pplproxy/translate/syntax"
)

// heldBlocks is a source of documents, which it serves as blocks or as plain rows.
type heldBlocks struct {
	plan.Reader
	documents [][]map[string]value.Value
	paths     []string
	asRows    bool
	// before is called before a block is read.
	before func(ctx context.Context, i int) error
	counts *blockCounts
}

type blockCounts struct{ open, blocks, lines atomic.Int64 }

func (h *heldBlocks) Open(context.Context, plan.Runner) (plan.Rows, error) {
	h.counts.open.Add(1)
	rows := plan.RowsOfBlocks(h, len(h.paths))
	if h.asRows {
		return struct{ plan.Rows }{rows}, nil
	}
	return rows, nil
}

func (h *heldBlocks) Count() int { return len(h.documents) }
func (h *heldBlocks) Close()     { h.counts.open.Add(-1) }

func (h *heldBlocks) Block(ctx context.Context, i int) (plan.Block, error) {
	h.counts.blocks.Add(1)
	if h.before != nil {
		return heldBlock{h, i}, h.before(ctx, i)
	}
	return heldBlock{h, i}, nil
}

type heldBlock struct {
	*heldBlocks
	i int
}

func (b heldBlock) Len() int { return len(b.documents[b.i]) }

// Column gives a dictionary to two columns in three.
func (b heldBlock) Column(column int, into *plan.Vector) error {
	path, codes := b.paths[column], map[string]int{}
	if path == "line" {
		b.counts.lines.Add(1)
	}
	for _, document := range b.documents[b.i] {
		v := document[path]
		if (b.i+column)%3 == 0 {
			into.Values = append(into.Values, v)
			continue
		}
		if _, known := codes[v.String()]; !known {
			codes[v.String()] = len(into.Values)
			into.Values = append(into.Values, v)
		}
		into.Codes = append(into.Codes, uint16(codes[v.String()]))
	}
	return nil
}

const blocksMapping = `{"properties": {"id": {"type": "long"}, "n": {"type": "long"}, "x": {"type": "double"}, "k": {"type": "keyword"},
	"line": {"type": "text"}, "t": {"type": "date"}}}`

func randomBlocks(r *rand.Rand, count int) *heldBlocks {
	h, id := &heldBlocks{documents: make([][]map[string]value.Value, count), counts: &blockCounts{}}, int64(0)
	sometimes := func(draw func() value.Value) value.Value {
		switch r.IntN(10) {
		case 0:
			return value.Null
		case 1:
			return value.OfArray([]value.Value{draw(), draw()})
		}
		return draw()
	}
	for i := range h.documents {
		for range r.IntN(30) {
			id++
			h.documents[i] = append(h.documents[i], map[string]value.Value{
				"id": value.OfLong(id), "x": value.OfDouble(r.NormFloat64() * 1e6), "t": value.OfTimestamp(time.Unix(1e9+id*600, 0)),
				"n": sometimes(func() value.Value { return value.OfLong(r.Int64N(5)) }),
				"k": sometimes(func() value.Value { return value.OfString(fmt.Sprint("k", r.IntN(4))) }),
				"line": sometimes(func() value.Value {
					forms := []string{"from=10.0.0.%d took=%d", `{"a": {"b": %d}, "c": [%d]}`, "from=nowhere%d %d"}
					return value.OfString(fmt.Sprintf(forms[r.IntN(len(forms))], r.IntN(3), r.IntN(4)))
				}),
			})
		}
	}
	return h
}

// planOver binds a query, and has each of its scans read the source.
func planOver(t *testing.T, x *Execution, query string, source heldBlocks) plan.Node {
	statement, err := syntax.Parse("source=logs | "+query, syntax.Limits{Depth: 50, Subsearches: 10, Chain: 100, Commands: 50})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	table := schema.Parse("", "logs", `{"logs": {"mappings": `+blocksMapping+`}}`)
	bound, err := translate.Bind(statement.Pipeline, translate.Options{
		Env: x.Env, Fold: x.Evaluate, UnmappedFields: "error",
		Tables: func([]string, translate.Window) ([]*schema.Table, error) { return []*schema.Table{table}, nil },
	})
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	var over func(plan.Node) plan.Node
	over = func(n plan.Node) plan.Node {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return plan.MapInputs(plan.MapSubqueries(n, over), over)
		}
		reader := source
		for _, field := range scan.Fields {
			reader.paths = append(reader.paths, field.Path)
		}
		return &plan.Fetch{Output: scan.Columns(), Reader: &reader}
	}
	return over(bound.Root)
}

func runOver(ctx context.Context, t *testing.T, query string, source heldBlocks, spillAfter int64) (rows []string, err error) {
	t.Helper()
	env := &function.Env{Context: ctx, Settings: settings.Defaults(), Zone: value.FixedZone(90 * time.Minute)}
	x := &Execution{Env: env, Pool: &Pool{Budget: 16 << 20, SpillAfter: spillAfter}}
	err = x.each(ctx, planOver(t, x, query, source), func(row value.Row) error {
		rows = append(rows, fmt.Sprint(row))
		return nil
	})
	if x.Pool.Used() != 0 || x.Pool.SpillFiles() != 0 || source.counts.open.Load() != 0 {
		t.Errorf("%s leaves %d bytes, %d files and %d sources", query, x.Pool.Used(), x.Pool.SpillFiles(), source.counts.open.Load())
	}
	return rows, err
}

const roomy = 1 << 30

var (
	rowSteps = []string{
		"where n > 1", "where k = 'k1' or x > 0", "where like(line, '%TOOK%')", "where isnull(k) or n != 2", "eval n = n + 1",
		"eval k = concat(k, '-', cast(n as string))", "eval k = if(n > 2, upper(k), line), n = length(k)", "eval x = x / 3, n = id % 7",
		`rex field=line "from=(?<host>\S+) took=(?<ms>\d+)" | eval k = host, n = cast(ms as long)`,
		`rex field=line "from=(?<host>\S+) took=(?<ms>\d+)" | where ms = '1' | eval k = host`,
		"spath input=line output=k path=a.b", "extract field=line | eval n = cast(took as long)",
		"eval n = array_length(filter(array(1, 2, 3), e -> e > n))", "eval k = mvjoin(transform(array('a', 'b'), e -> concat(e, k)), '')",
		"where n in [ source=logs | where x > 0 | fields n ]", "where exists [ source=logs | rename id as other | where other = id + 3 ]",
		"eval x = cast(date_format(t, '%H') as double)", "fields t, line, k, x, n, id", "sort - x", "dedup 3 k",
		"eventstats avg(x) as mean by k | where x > mean",
	}
	lastSteps = []string{
		"fields id, k, n, x", "stats count()", "stats count(), sum(x), avg(n), min(line) by k", "stats var_pop(x), list(id), first(k) by n, k",
		"stats count(eval(n > 2)), dc(line), percentile(x, 90) by span(t, 1d)", "stats take(line, 2) by id", "top 2 k by n",
		"patterns line mode=aggregation", "streamstats sum(x) as s by k | fields s", "sort k, - id | head 7 | fields id",
		"fields id, k | join left=l right=r on l.id = r.n [ source=logs | where x > 0 | fields n ] | stats count() by k",
	}
)

func TestBlocksGiveWhatRowsGive(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		source, query := randomBlocks(r, r.IntN(9)), ""
		for range r.IntN(4) {
			query += rowSteps[r.IntN(len(rowSteps))] + " | "
		}
		query += lastSteps[r.IntN(len(lastSteps))]
		plain := *source
		plain.asRows = true
		want, err := runOver(t.Context(), t, query, plain, roomy)
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
		for _, spillAfter := range []int64{roomy, 600} {
			if got, err := runOver(t.Context(), t, query, *source, spillAfter); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s, spilling after %d bytes: got %v, %v; want %v", query, spillAfter, got, err, want)
			}
		}
	}
}

func TestTheFirstErrorOfBlocksCounts(t *testing.T) {
	source := randomBlocks(rand.New(rand.NewPCG(7, 8)), 40)
	const failing = "eval address = cast(if(id < 100, '10.0.0.1', concat('bad-', cast(id as string))) as ip)"
	for _, rest := range []string{"fields address", "stats dc(address)", "where id < 50 | fields address"} {
		for range 20 {
			if _, err := runOver(t.Context(), t, failing+" | "+rest, *source, roomy); err == nil || !strings.Contains(err.Error(), "bad-100") {
				t.Fatalf("%s: got %v", rest, err)
			}
		}
	}
	if rows, err := runOver(t.Context(), t, failing+" | head 99 | fields address", *source, roomy); err != nil || len(rows) != 99 {
		t.Errorf("the rows before an error: got %d, %v", len(rows), err)
	}
}

func TestBlocksAreReadOnlyAsNeeded(t *testing.T) {
	for query, wanted := range map[string]func(*blockCounts) bool{
		"head 1":                      func(c *blockCounts) bool { return c.blocks.Load() < 10 },
		"where id = 77 | fields line": func(c *blockCounts) bool { return c.lines.Load() == 1 },
		`rex field=line "(?<a>.)" | where id = 9`: func(c *blockCounts) bool { return c.lines.Load() == 1 },
	} {
		source := randomBlocks(rand.New(rand.NewPCG(7, 8)), 40)
		if rows, err := runOver(t.Context(), t, query, *source, roomy); err != nil || len(rows) != 1 || !wanted(source.counts) {
			t.Errorf("%s gives %v, %v from %d blocks, %d with lines", query, rows, err, source.counts.blocks.Load(), source.counts.lines.Load())
		}
	}
}

func TestAnExpressionRunsOnceForEachValueOfADictionary(t *testing.T) {
	var calls atomic.Int64
	counting := *function.Named("isnull")
	counting.Eval = func(*function.Env, []value.Value) (value.Value, error) { return value.OfBool(calls.Add(1) > 0), nil }
	documents := slices.Repeat([]map[string]value.Value{{"k": value.OfString("a")}, {"k": value.OfString("b")}, {}}, 100)
	source := &heldBlocks{documents: [][]map[string]value.Value{nil, documents}, paths: []string{"k"}, counts: &blockCounts{}}
	k := plan.NewColumn("k", value.String)
	filter := &plan.Filter{
		Input:     &plan.Fetch{Output: []*plan.Column{k}, Reader: source},
		Condition: &plan.Call{Fn: &counting, Args: []plan.Expr{k}, Of: value.Boolean},
	}
	x, rows := &Execution{Env: &function.Env{}, Pool: &Pool{Budget: roomy, SpillAfter: roomy}}, 0
	err := x.each(t.Context(), filter, func(value.Row) error { rows++; return nil })
	if err != nil || rows != 300 || calls.Load() != 3 {
		t.Errorf("got %d rows from %d calls, %v", rows, calls.Load(), err)
	}
}

func TestBlocksAreReadSideBySide(t *testing.T) {
	source, later := randomBlocks(rand.New(rand.NewPCG(7, 8)), 6), make(chan struct{})
	source.before = func(ctx context.Context, i int) error {
		switch i {
		case 2:
			select {
			case <-later:
			case <-time.After(time.Minute):
				return errors.New("block 3 waits for block 2")
			}
		case 3:
			close(later)
		}
		return ctx.Err()
	}
	rows, err := runOver(t.Context(), t, "eval id = id + 1000 | fields id", *source, roomy)
	if err != nil || len(rows) == 0 || !slices.IsSorted(rows) {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestWorkersOfBlocksStop(t *testing.T) {
	source := randomBlocks(rand.New(rand.NewPCG(7, 8)), 40)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source.before = func(own context.Context, i int) error {
		if i == 5 {
			cancel()
			<-own.Done()
		}
		return nil
	}
	if _, err := runOver(ctx, t, "stats count() by k", *source, roomy); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query gives %v", err)
	}

	source.before = func(context.Context, int) error { panic("a fault in the source") }
	if _, err := runOver(t.Context(), t, "stats count() by k", *source, roomy); err == nil {
		t.Error("a panic gives no error")
	}

	source.before = nil
	line := map[string]value.Value{"line": value.OfString(strings.Repeat("x", 20))}
	source.documents = [][]map[string]value.Value{nil, slices.Repeat([]map[string]value.Value{line}, 1000)}
	_, err := runOver(t.Context(), t, "eval big = replace(line, '.', '"+strings.Repeat("y", 1000)+"') | fields big", *source, roomy)
	if fault, ok := errors.AsType[*diag.Error](err); !ok || fault.Code != diag.LimitExceeded {
		t.Errorf("values beyond the budget give %v", err)
	}
}
