package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"

	"pplproxy/cache/columns"
	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/dsl"
	"pplproxy/internal/schema"
	"pplproxy/partial"
	"pplproxy/plan"
	"pplproxy/pushdown"
)

// keptScan is one scan on its way to a source of rows.
type keptScan struct {
	*keeping
	query *engine.Query
	// steps are those that treat each row of scan alone, or sort.
	steps  plan.Node
	scan   *plan.Scan
	effort pushdown.Effort

	// table is the scan's, with all its shards, on the copies that are counted and read.
	table  *schema.Table
	window catalog.Window
	// time, if the window has bounds, is the column that they are on.
	time   *plan.Column
	bounds []plan.Bound
	// cells are the time, and then the scan's others.
	cells []schema.Cell
	sight catalog.Sight

	demand *demand
	known  demandRecord
	facts  scanFacts
	// choice is set by overColumns. It may wait for an estimate that runs beside the query.
	choice func() sourceChoice
}

func (k *keeping) newScan(q *engine.Query, steps plan.Node, efforts []pushdown.Effort, mayEndEarly bool) *keptScan {
	s := &keptScan{keeping: k, query: q, steps: steps, scan: plan.ScanBelow(steps)}
	for _, e := range efforts {
		if len(s.scan.Fields) == 0 || e.Work <= s.effort.Work {
			continue
		}
		if _, isOfScan := e.Search.Cells[s.scan.Fields[0].Column]; isOfScan {
			s.effort = e
		}
	}
	if found, ok := plan.ScanRangeOf(steps); ok {
		s.time = found.Column
		s.bounds = found.Bounds
		s.window = catalog.Window{Path: found.Path, From: found.From, To: found.To}
	} else {
		s.window.Path = s.scan.Table.TimeField()
	}
	s.cells = distinctCells([]schema.Cell{{Path: s.window.Path}}, cellsOf(s.scan.Fields))
	s.facts = scanFacts{
		isForced: q.Force == keptColumns, noStore: q.Cache.NoStore, mayShrink: mayEndEarly || s.effort.MayShrink,
		columns: len(s.cells) - 1, room: max(k.columns.Memory, k.columns.Disk) / 10 * 9,
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.scans = append(k.scans, s)
	return s
}

func cellsOf(fields []plan.ScanField) (cells []schema.Cell) {
	for _, f := range fields {
		cells = append(cells, f.Cell())
	}
	return cells
}

// whyUnkeepable is empty only for a scan whose rows and order the columns are known to give.
func (s *keptScan) whyUnkeepable() string {
	t := s.scan.Table
	isPlain := func(cell schema.Cell) bool { return cell.Path != "" || cell.Kind == schema.SeqNo }
	hasReplicas := !t.Everywhere(func(index schema.Index) bool { return index.Replicas == 0 })
	switch {
	case s.window.Path == "":
		return "it has no time field"
	case len(s.cells) > mostCells:
		return fmt.Sprintf("it reads over %d fields", mostCells)
	case slices.ContainsFunc(s.cells, func(cell schema.Cell) bool { return !isPlain(cell) }):
		return "it needs the index for search terms, or fields by pattern"
	case !t.Everywhere(func(index schema.Index) bool { return !index.IsResized }):
		return "a shrunk, split or cloned index may repeat sequence numbers"
	case t.View.Routing != "" || cutsShards(t):
		return "it reads parts of shards"
	}
	s.table = t.OnShard(0, 0)
	if hasReplicas && t.View.Snapshot == "" && t.View.Copies == "" {
		if s.query.Catalog.Clusters[t.Cluster].IsElasticsearch() {
			return "Elasticsearch cannot be asked for one copy of a shard"
		}
		s.table = s.table.OnCopies(cluster.Primaries) // the counts that make one proof must be of one copy
	}
	return ""
}

// overColumns returns the steps over kept columns, or nil if the scan is left to the cluster.
func (s *keptScan) overColumns(ctx context.Context) plan.Node {
	choice := sourceChoice{fromIndex, "it answers, or leaves few documents to work on"}
	s.choice = func() sourceChoice { return choice }
	if s.effort.Work == pushdown.IndexOnly && !s.facts.isForced {
		return nil
	}
	if why := s.whyUnkeepable(); why != "" {
		choice = sourceChoice{fromNodes, why}
		return nil
	}
	s.demand = s.demandOf(s.table, s.window.Path)
	s.known = s.demand.record()
	if !s.facts.isForced && !s.onlyExplains && s.known.kept == 0 && !s.mayFill() {
		choice = sourceChoice{fromNodes, "the columns are not kept"}
		s.estimateBeside(ctx)
		return nil
	}
	var parts []columns.Part
	var err error
	if choice, parts, err = s.choose(ctx); err != nil {
		choice = sourceChoice{fromNodes, s.giveUp(ctx, err)}
	}
	if choice.source != fromColumns {
		return nil
	}
	reader := s.newReader(parts, choice.why)
	steps := s.steps
	if s.time != nil {
		steps = withoutBounds(steps, s.time) // the reader applies them, to the slices at the window's ends alone
	}
	return partial.MapScan(steps, func(*plan.Scan) plan.Node { return &plan.Fetch{Output: s.scan.Columns(), Reader: reader} })
}

func (s *keptScan) reading() reading {
	return reading{at: s.query.Env.Now, window: s.window, cells: s.cells[1:], documents: s.facts.documents, cost: s.facts.cost}
}

func (s *keptScan) countsTowardsFill() bool { return !s.facts.noStore && !s.facts.mayShrink }

func (s *keptScan) mayFill() bool {
	return s.countsTowardsFill() && slices.ContainsFunc(s.known.readings, s.reading().isLike)
}

// estimateBeside is for a scan that stays on the cluster whatever its size, which only later queries need to know.
func (s *keptScan) estimateBeside(ctx context.Context) {
	if !s.countsTowardsFill() {
		return
	}
	unknown := s.choice()
	estimated := catalog.Beside(func() (sourceChoice, error) {
		err := s.estimate(ctx)
		return chooseSource(s.facts), err
	})
	s.choice = func() sourceChoice {
		if choice, err := estimated(); err == nil {
			return choice
		}
		return unknown
	}
}

// choose learns the facts in the order of their price, for as long as the columns can still win. It then brings those up to date.
func (s *keptScan) choose(ctx context.Context) (choice sourceChoice, parts []columns.Part, err error) {
	segments := &segments{keptScan: s}
	for _, learn := range []func(context.Context) error{s.estimate, s.checkAccess, s.weigh, segments.count} {
		if err = learn(ctx); err != nil {
			return choice, nil, err
		}
		if choice = chooseSource(s.facts); choice.source != fromColumns {
			return choice, nil, nil
		}
	}
	if !s.onlyExplains {
		parts, err = segments.complete(ctx)
	}
	return choice, parts, err
}

// estimate counts the window's documents, and those that the data nodes would work on. It takes the best case for what is kept.
func (s *keptScan) estimate(ctx context.Context) error {
	count := func(query dsl.Object) (int64, error) {
		reply, err := s.cluster().Search(ctx, cluster.Search{
			Of: s.scan.Table, Query: url.Values{"pre_filter_shard_size": {"128"}},
			Body: dsl.Object{"size": 0, "track_total_hits": true, "query": query},
		})
		return gjson.Get(reply, "hits.total.value").Int(), err
	}
	inWindow := catalog.Beside(func() (int64, error) { return count(s.inWindow()) })
	visited := int64(math.MaxInt64)
	var failure error
	if s.effort.Documents == nil {
		visited = 0
	} else if !boundsOnly(s.effort.Documents, s.window.Path) {
		visited, failure = count(s.effort.Documents)
	}
	documents, err := inWindow()
	if err = cmp.Or(err, failure); err != nil {
		return err
	}
	f := &s.facts
	f.documents = documents
	f.visited = min(visited, documents)
	f.missing = max(documents-s.known.kept, 0)
	f.cost = costOf(s.effort.Work, f.visited, documents)
	f.spent = s.reading().spentOn(s.known.readings)
	f.skips = s.known.skips
	f.failure = s.known.failure
	size, _ := s.known.sizeOf(s.cells)
	f.bytes = int64(size.Compact * float64(documents))
	return nil
}

// boundsOnly reports whether a query asks for nothing but ranges of one field.
func boundsOnly(query dsl.Object, path string) bool {
	clauses, _ := query["bool"].(dsl.Object)
	if all, ok := clauses["filter"].([]dsl.Object); ok && len(clauses) == 1 {
		return !slices.ContainsFunc(all, func(clause dsl.Object) bool { return !boundsOnly(clause, path) })
	}
	ranges, _ := query["range"].(dsl.Object)
	return ranges[path] != nil || query["match_all"] != nil
}

func (s *keptScan) cluster() *cluster.Cluster { return s.query.Catalog.Clusters[s.table.Cluster] }

func (s *keptScan) inWindow() dsl.Object {
	if s.time == nil {
		return dsl.MatchAll()
	}
	return s.window.Query()
}

func (s *keptScan) checkAccess(ctx context.Context) (err error) {
	if s.sight, err = s.query.Catalog.SightOf(ctx, s.table); err != nil || mapsWhole(s.table, s.cells) {
		return err
	}
	_, err = catalog.NoSecurity{Catalog: s.query.Catalog, Cluster: s.table.Cluster}.Check(ctx)
	return err
}

var (
	errUnlikeIndex = errors.New("some document's time is not the one that it is indexed under")
	errLeftToLater = errors.New("the columns are being filled, and later queries go on with that")
)

// giveUp returns why a scan goes without columns after an error. Later queries do too, unless the cause is this caller's own.
func (s *keptScan) giveUp(ctx context.Context, err error) string {
	const afterChange, afterFailure = 2, 20
	slog.Debug("a scan runs without kept columns", "error", err)
	if reason, ok := errors.AsType[catalog.Unprovable](err); ok {
		return "nothing is kept (" + string(reason) + ")"
	}
	why, skips := "the columns could not be read", afterFailure
	for _, known := range []error{errMoved, errSeveralTimes, errUnlikeIndex, errLeftToLater, columns.ErrNoRoom} {
		if errors.Is(err, known) {
			why = known.Error()
		}
	}
	switch {
	case s.onlyExplains, errors.Is(err, errLeftToLater), cluster.IsDenied(err), errors.Is(ctx.Err(), context.Canceled):
		return why
	case errors.Is(err, errMoved):
		skips = afterChange
	}
	cluster.NoteFallback(ctx, cluster.Fallback{Feature: string(keptColumns), Why: why})
	s.demand.change(func(r *demandRecord) {
		r.skips = skips
		r.failure = why
	})
	return why
}

// isCostly reports whether the scan has enough documents for its source to matter.
func (s *keptScan) isCostly() bool {
	return s.facts.isForced || costOf(pushdown.OnSource, s.facts.documents, s.facts.documents) > perProof
}

// record notes what the scan read, once its query has ended.
func (s *keptScan) record() {
	source := s.choice().source
	if s.demand == nil || source == fromIndex {
		return
	}
	s.demand.change(func(r *demandRecord) {
		if s.facts.skips > 0 {
			r.skips = max(r.skips-1, 0)
		}
		if !s.facts.noStore {
			r.noteAsked(s.cells)
		}
		if source == fromNodes && s.countsTowardsFill() {
			r.add(s.reading())
		}
	})
}
