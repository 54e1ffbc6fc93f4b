package engine

import (
	"context"
	"fmt"
	"time"

	"pplproxy/catalog"
	"pplproxy/internal/schema"
	"pplproxy/pushdown/read/gaps"
)

// firstLook says what it would cost to check, once, that the index holds every value of a source.
func firstLook(ctx context.Context, known *catalog.Catalog, table *schema.Table, store *gaps.Store) Finding {
	finding := Finding{Feature: "first look"}
	cost, err := gaps.Estimate(ctx, known.Clusters.Upstream(), table)
	switch {
	case err != nil:
		finding.Problem = problem(err, "queries that group or sort by a keyword with ignore_above read every row; "+
			"allow inline scripts, or set limits.source_check to off")
	case cost.Fields == 0:
		finding.Note = "no field needs one"
	default:
		finding.Note = fmt.Sprintf("the index may lack values of %d fields; a query on one first checks the documents in its time range: "+
			"about %s of a node's time for all %d", cost.Fields, max(cost.NodeTime.Round(time.Second), time.Second), cost.Documents)
		finding.Note += remedyForRestarts(ctx, known, store)
	}
	return finding
}

// remedyForRestarts is empty if that check outlasts a restart.
func remedyForRestarts(ctx context.Context, known *catalog.Catalog, store *gaps.Store) string {
	const again = "; each start of a proxy checks again, unless you "
	if !store.IsUsable(ctx, known, "") {
		return again + "set limits.proof_index and limits.proof_secret"
	}
	return problem(store.Try(ctx, known.Clusters.Upstream()),
		again+"grant the service identity cluster_composite_ops, and indices_all on "+store.Index)
}
