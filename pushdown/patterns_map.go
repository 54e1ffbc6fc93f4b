package pushdown

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/internal/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/pattern"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/painless"
	"pplproxy/translate/plan"
)

// The strategies of the patterns command's map.
const (
	patternScript = "pattern_script"
	patternScan   = "pattern_scan"
)

const sequencesRule = "mapPatterns"

func init() { register(rule{name: sequencesRule}, mapPatterns) }

// mapPatterns lets cost decide where the map of a search runs. The script is the
// twin of the Go masker, and fails on what it would read differently.
func mapPatterns(p *planner, n *plan.Sequences) plan.Node {
	s, ok := n.Input.(*search)
	if !ok {
		return nil
	}
	needed := plan.ColumnSet{}
	needed.AddReads(plan.Operands(n)...)
	r := &sequenceReader{planner: p, search: s.Narrow(needed).(*search), node: n, logical: s.under(n)}
	r.script, r.whyNoScript = p.sequenceScript(s, n)
	return &plan.Fetch{Output: n.Columns(), Reader: r}
}

// sequenceScript returns the map as a script without its caps, or why there is none.
func (p *planner) sequenceScript(s *search, n *plan.Sequences) (painless.Sequences, string) {
	script := painless.Sequences{MaxSamples: n.MaxSamples}
	var ok bool
	switch {
	case !p.allows(ScriptShape) || !p.allows(patternScript):
		return script, "scripts are off"
	case s.limited():
		return script, "it follows a limit"
	case len(s.order) > 0 && n.MaxSamples > 0:
		return script, "the samples follow a sort"
	case n.Method == pattern.Simple:
		if script.Class, ok = pattern.ClassOf(n.Expression); !ok {
			return script, "the pattern is more than a character class"
		}
	case n.Method != pattern.Brain:
		return script, "the method has no script"
	}
	if script.Line, ok = s.sourcePath(n.Line, func(t value.Type) bool { return t == value.String }); !ok {
		return script, "the line is not a stored string"
	}
	for _, key := range n.Keys {
		path, ok := s.sourcePath(key.Value, func(t value.Type) bool { return t == value.String || t == value.Boolean || t.IsInteger() })
		if !ok {
			return script, "a key is not a stored string, integer or boolean"
		}
		script.Keys = append(script.Keys, path)
	}
	return script, ""
}

// sourcePath returns where in _source an expression's value is, if it is unmapped
// or has one fitting type in all indices.
func (s *search) sourcePath(e plan.Expr, fitting func(value.Type) bool) (string, bool) {
	path, ok := s.path(s.inline(e))
	f := s.table.Field(path)
	if !ok || f == nil {
		return path, ok
	}
	differs := func(m schema.Mapping) bool { return m.ValueType() != f.Type || m.Rewritten || m.Inferred }
	return path, fitting(f.Type) && !f.Meta && f.AliasOf == "" && !slices.ContainsFunc(f.Mappings, differs)
}

type sequenceReader struct {
	planner     *planner
	search      *search
	node        *plan.Sequences
	logical     plan.Node
	script      painless.Sequences
	whyNoScript string
}

func (r *sequenceReader) String() string { return "Sequences" + r.search.String() }

const (
	// Brain's masks cost a shard about as much per line as scanning and masking
	// cost this many of the proxy's cores.
	shardsPerCore = 3
	// scanSetUpPages is the size up to which a scan of several pages is mostly its start.
	scanSetUpPages = 3

	// The script's state is capped per shard, so that the sum is moderate too.
	totalStateBytes = 64 << 20
	leastStateBytes = 1 << 20
	mostStateBytes  = 16 << 20
	entriesPerHit   = 10 // of a page
)

// choose returns the script with its caps, or nil for a scan, and the reason.
func (r *sequenceReader) choose(ctx context.Context) (*painless.Sequences, string, error) {
	switch {
	case r.whyNoScript != "":
		return nil, r.whyNoScript, nil
	case r.planner.Force == patternScan:
		return nil, "forced", nil
	}
	page, fewPages := int64(r.planner.PageSize), int64(scanSetUpPages*r.planner.PageSize)
	reply, err := r.search.cluster.Search(ctx, cluster.Search{Indices: r.search.table.Pattern, Body: dsl.Object{"size": 0, "track_total_hits": fewPages + 1}})
	if err != nil {
		return nil, "", err
	}
	size := searched(gjson.Parse(reply))
	shards, cores := max(int(size.shards), 1), runtime.GOMAXPROCS(0)
	script := r.script
	script.MaxEntries, script.MaxBytes = entriesPerHit*r.planner.PageSize, min(max(totalStateBytes/shards, leastStateBytes), mostStateBytes)
	switch {
	case r.planner.Force == patternScript:
		return &script, "forced", nil
	case script.Class != nil:
		return &script, "masking costs a node no more than sending the lines", nil
	case size.docs > page && size.docs <= fewPages:
		return &script, fmt.Sprintf("%d documents are masked before a scan is up to speed", size.docs), nil
	case shards > shardsPerCore*cores:
		return &script, fmt.Sprintf("%d shards mask faster than the proxy's %d cores", shards, cores), nil
	}
	return nil, fmt.Sprintf("the proxy's %d cores mask faster than %d shards", cores, shards), nil
}

func (r *sequenceReader) paths() []string { return append([]string{r.script.Line}, r.script.Keys...) }

// Explain implements plan.Reader.
func (r *sequenceReader) Explain(ctx context.Context) (plan.Reading, error) {
	script, why, err := r.choose(ctx)
	reading := plan.Reading{Source: r.search.table.String(), Strategy: patternScan, Why: why, Fields: []string{}, Requests: []any{}}
	switch {
	case err != nil:
	case script != nil:
		reading.Strategy, reading.Fields = patternScript, r.paths()
		reading.Requests = append([]any{r.body(script, allNumbers)}, r.search.guardRequests(nil)...)
	case r.needsOrder():
		reading.Then, err = r.orderedScan(ctx)
	default:
		reading.Then = r.parallelScan(nil)
	}
	return reading, err
}

// Open implements plan.Reader.
func (r *sequenceReader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	if r.needsOrder() {
		return r.scan(ctx, run) // which has its own guards
	}
	return r.planner.guarded(ctx, run, r.search, nil, r.logical, r.node.Columns(), func(ctx context.Context) (plan.Rows, error) {
		script, _, err := r.choose(ctx)
		if err != nil {
			return nil, err
		}
		if script == nil {
			return r.scan(ctx, run)
		}
		return r.runScript(ctx, script, run)
	})
}
