package secondary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/catalog"
	"pplproxy/changefeed"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
	"pplproxy/plan"
	"pplproxy/pushdown"
	"pplproxy/pushdown/read"
)

// reader runs a chain over only the candidates and the documents beyond the checkpoints.
//
// A query cannot name a shard, and shards' numbers differ. Reading all above the
// lowest checkpoint would read much of the fuller shards. So the search assumes how
// far each shard has come, and that is checked once its view is fixed, along with
// the source being the one that was indexed.
type reader struct {
	*Manager
	keys       *sealer
	query      *engine.Query
	name       string
	definition *definition
	logical    plan.Node
	scan       *plan.Scan
	covered    []*coverage
}

func (r *reader) String() string { return "SecondaryIndex(" + r.name + ")" }

// farBehind is a lag beyond which the documents to read are no longer few.
const farBehind = 1000

// slack is how many writes a shard may take during a search before that is repeated.
const slack = 32

// narrowed plans the chain with one more filter on its scan.
func (r *reader) narrowed(ctx context.Context, filter dsl.Object) (plan.Node, error) {
	text, err := json.Marshal(filter)
	if err != nil {
		return nil, err
	}
	candidate := plan.ScanField{Column: plan.NewColumn("candidate", value.Boolean), Kind: schema.Match, Argument: string(text)}
	var replace func(plan.Node) plan.Node
	replace = func(n plan.Node) plan.Node {
		if n != plan.Node(r.scan) {
			return plan.MapInputs(n, replace)
		}
		scan := *r.scan
		scan.Fields = append(slices.Clip(scan.Fields), candidate)
		return &plan.Filter{Input: &scan, Condition: candidate.Column}
	}
	lags := slices.ContainsFunc(r.covered, func(c *coverage) bool { _, ok := r.farBehind.Load(c.ID); return ok })
	few := !lags && len(r.covered) == len(r.scan.Table.Indices)
	return r.query.Physical(ctx, &plan.Project{Input: replace(r.logical), Keep: r.logical.Columns()}, few)
}

// Explain implements plan.Reader. It shows no key, count or checkpoint, which would
// tell of documents that the caller may not read.
func (r *reader) Explain(ctx context.Context) (plan.Reading, error) {
	then, err := r.narrowed(ctx, dsl.Object{"ids": dsl.Object{"values": []string{"<candidates and newer documents>"}}})
	return plan.Reading{
		Source: r.scan.Table.String(), Strategy: string(strategy), Fields: []string{}, Requests: []any{}, Then: then,
		Why: fmt.Sprintf("the index %s leaves few candidates; they and the documents beyond its checkpoint are rechecked", r.name),
	}, err
}

var errOverrun = errors.New("a shard took more writes than the search allowed for")

// Open implements plan.Reader.
func (r *reader) Open(ctx context.Context, run plan.Runner) (plan.Rows, error) {
	cluster.NoteStrategy(ctx, string(strategy))
	r.usage.noteUse(r.definition.Store)
	covered := make([]coverage, len(r.covered))
	for i, c := range r.covered {
		covered[i] = *c
		covered[i].reach = slices.Clone(c.Checkpoints)
	}
	rows, err := r.attempt(ctx, run, covered)
	if errors.Is(err, errOverrun) {
		rows, err = r.attempt(ctx, run, covered)
	}
	if errors.Is(err, errOverrun) {
		for i, c := range covered {
			covered[i].reach = slices.Repeat([]int64{math.MaxInt64}, len(c.reach))
		}
		rows, err = r.attempt(ctx, run, covered)
	}
	if cluster.Classify(err).Has(cluster.OverLimit) {
		return nil, unusable("the candidates are more than the cluster takes in one request", err)
	}
	return rows, err
}

func unusable(why string, cause error) error {
	return &read.Unusable{Features: []pushdown.Feature{strategy}, Why: why, Cause: cause}
}

func (r *reader) attempt(ctx context.Context, run plan.Runner, covered []coverage) (plan.Rows, error) {
	physical, err := r.narrowed(ctx, filterFor(covered))
	if err != nil {
		return nil, err
	}
	rows, err := run(ctx, physical)
	if err != nil {
		return nil, err
	}
	first, err := rows.Next(ctx) // a scan that has given rows keeps its view
	if err == nil {
		if err = r.verify(ctx, covered); err != nil {
			err = unusable("the source could not be shown to be the one that was indexed", err)
		}
	}
	if err != nil {
		rows.Close()
		return nil, err
	}
	return plan.Resume(first, rows), nil
}

// filterFor matches all that may pass the chain, if no shard is beyond its reach.
func filterFor(covered []coverage) dsl.Object {
	var indices []string
	var parts []dsl.Object
	for _, c := range covered {
		highest := slices.Max(c.Checkpoints)
		wanted := []dsl.Object{dsl.Range("_seq_no", dsl.Object{"gt": highest})}
		for shard, checkpoint := range c.Checkpoints {
			if to := min(c.reach[shard], highest); to > checkpoint {
				wanted = append(wanted, dsl.Range("_seq_no", dsl.Object{"gt": checkpoint, "lte": to}))
			}
		}
		if len(c.candidates) > 0 {
			wanted = append(wanted, dsl.Object{"ids": dsl.Object{"values": c.candidates}})
		}
		indices, parts = append(indices, c.index), append(parts, dsl.All(dsl.InIndices([]string{c.index}), dsl.Any(wanted...)))
	}
	return dsl.Any(append(parts, dsl.Not(dsl.InIndices(indices)))...)
}

// verify checks what the search assumed, and extends each reach for another attempt.
func (r *reader) verify(ctx context.Context, covered []coverage) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	pattern := r.definition.Source
	if len(covered) == 1 {
		pattern = covered[0].index
	}
	service := r.asService(ctx)
	var beside errgroup.Group
	beside.Go(func() error { return r.checkNoPipeline(service, pattern) })
	states, err := catalog.States(service, r.cluster, pattern)
	if err := errors.Join(err, beside.Wait()); err != nil {
		return err
	}
	for _, c := range covered {
		state, highest := states[c.index], slices.Max(c.Checkpoints)
		if state.History != c.history {
			return changefeed.ErrSourceChanged
		}
		var lag int64
		for shard, head := range state.Heads {
			lag += head - c.Checkpoints[shard]
			if min(head, highest) > c.reach[shard] {
				err = errOverrun
			}
			c.reach[shard] = head + (head - c.Checkpoints[shard]) + slack
		}
		r.farBehind.Delete(c.ID)
		if lag > farBehind {
			r.farBehind.Store(c.ID, true)
		}
	}
	return err
}

// checkNoPipeline fails if an index has gained a search pipeline, which may show the query other values than were indexed.
func (r *reader) checkNoPipeline(ctx context.Context, pattern string) error {
	reply, err := r.cluster.Do(ctx, cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(pattern, "_settings", "index.search.default_pipeline"),
		Query: url.Values{"ignore_unavailable": {"true"}},
	})
	for index, body := range gjson.Parse(reply).ForEach {
		isCovered := slices.ContainsFunc(r.covered, func(c *coverage) bool { return c.index == index.Str })
		if isCovered && hasSearchPipeline(body.Get("settings.index")) {
			return errors.New("an index has a default search pipeline")
		}
	}
	return err
}
