package harness

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Sides are the two proxies through which a generated query must give its reference answer.
type Sides struct {
	// Cramped has tiny pages, and spills at once.
	Roomy, Cramped Endpoint
}

// StartSides runs both before a node until the test ends.
func StartSides(t testing.TB, node Endpoint, pageSize int) Sides {
	start := func(config string) Endpoint {
		proxy := StartProxy(t, node.URL, config).Endpoint
		proxy.Client = &http.Client{Timeout: time.Minute}
		return proxy
	}
	return Sides{Roomy: start(""), Cramped: start(fmt.Sprintf("page_size: %d\nlimits: {spill_after: 1}\n", pageSize))}
}

// Reference answers a query from plain scans, with neither pushdown nor the cache.
func (s Sides) Reference(t testing.TB, query string) Reply {
	t.Helper()
	return s.Roomy.Uncached().PPL(t, query, "pushdown=false")
}

// Exploration returns the seed and the number of queries of a property test, which
// PROPERTY_SEED and PROPERTY_QUERIES change.
func Exploration(seed, queries uint64) (uint64, uint64) {
	if n, err := strconv.ParseUint(os.Getenv("PROPERTY_SEED"), 10, 64); err == nil {
		seed = n
	}
	if n, err := strconv.ParseUint(os.Getenv("PROPERTY_QUERIES"), 10, 64); err == nil {
		queries = n
	}
	return seed, queries
}

// Difference says how an answer differs from the wanted one, or is empty. Fractions
// may differ as sums in another order do.
func Difference(got, want Reply, ordered bool) string {
	if got.Status != http.StatusOK || want.Status != http.StatusOK || got.Get("schema").Raw != want.Get("schema").Raw {
		return fmt.Sprintf("got  %.600s\nwant %.600s", got.Body, want.Body)
	}
	gotRows, wantRows := comparedRows(got, ordered), comparedRows(want, ordered)
	for i := range max(len(gotRows), len(wantRows)) {
		if i >= min(len(gotRows), len(wantRows)) || !same(gotRows[i], wantRows[i]) {
			return fmt.Sprintf("from row %d\ngot  %d rows, %.400s\nwant %d rows, %.400s", i, len(gotRows), fmt.Sprint(gotRows[i:]), len(wantRows), fmt.Sprint(wantRows[i:]))
		}
	}
	return ""
}

func comparedRows(reply Reply, ordered bool) []gjson.Result {
	rows := reply.Get("datarows").Array()
	if !ordered {
		slices.SortFunc(rows, func(a, b gjson.Result) int { return strings.Compare(a.Raw, b.Raw) })
	}
	return rows
}

func same(got, want gjson.Result) bool {
	if want.IsArray() {
		return got.IsArray() && slices.EqualFunc(got.Array(), want.Array(), same)
	}
	if got.Type == gjson.Number && want.Type == gjson.Number && strings.ContainsAny(want.Raw, ".eE") {
		return math.Abs(got.Num-want.Num) <= 1e-11*max(math.Abs(want.Num), 1)
	}
	return got.Raw == want.Raw
}
