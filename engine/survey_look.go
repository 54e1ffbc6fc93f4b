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
func firstLook(ctx context.Context, known *catalog.Catalog, table *schema.Table) Finding {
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
	}
	return finding
}

// storedProofs says whether that check outlasts a restart.
func storedProofs(ctx context.Context, known *catalog.Catalog, store *gaps.Store) Finding {
	if !store.IsUsable(ctx, known, "") {
		return Finding{Feature: "stored proofs", Problem: "each start of a proxy looks again; set limits.proof_index and limits.proof_secret"}
	}
	return Finding{Feature: "stored proofs", Problem: problem(store.Try(ctx, known.Clusters.Upstream()),
		"each start of a proxy looks again; grant the service identity cluster_composite_ops, and indices_all on "+store.Index)}
}
