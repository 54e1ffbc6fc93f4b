package cache

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestFieldsAndTypesAreThoseOfTheReachedIndices(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		f.direct(http.MethodPost, "/~i0/_doc?refresh=true", `{"ts": "2023-01-01T00:00:00Z", "n": 0.5, "k": {"a": 1}, "old": true, "gone": {"deep": 1}}`)
		f.create("i1", event(100, 1), event(101, 2))
		f.direct(http.MethodPut, "/~i*/_alias/~view", `{"filter": {"exists": {"field": "ts"}}}`)
		for _, source := range []string{"~i*", "~view"} {
			lately := "source=" + source + " | where ts > '" + minute(0) + "' | "
			for _, mode := range []string{"pushdown=true", "without=pruneIndices", "pushdown=false"} {
				reply := f.proxy.PPL(f, f.named(lately+"sort - n | head 1"), mode)
				if got := reply.Get("schema.#.name|@ugly").Raw; strings.Contains(got, "old") || reply.Get(`schema.#(name=="n").type`).Str != "bigint" {
					f.Errorf("%s, %s: %s", source, mode, reply.Body)
				}
				for steps, want := range map[string]string{
					"stats sum(n), count(old), max(gone.deep)": "[[3,0,null]]",
					"stats count() by k, old":                  `[[1,"k1",null],[1,"k2",null]]`,
					"sort - k | fields k, old":                 `[["k2",null],["k1",null]]`,
					"where isnull(old) | stats count()":        "[[2]]",
					"where match(old, 'true') | stats count()": "[[0]]",
					"rename old as o | fields o | head 1":      "[[null]]",
				} {
					f.expectRows(lately+steps, want, mode)
				}
				for _, steps := range []string{"fields olt", "stats count() by k | fields old"} {
					if reply := f.proxy.PPL(f, f.named(lately+steps), mode); reply.Status != http.StatusBadRequest {
						f.Errorf("%s, %s: %s", steps, mode, reply.Body)
					}
				}
			}
		}
		f.expectRows("source=~i* ts>'2024-01-01 00:00:00' old=true | stats count()", "[[0]]", "time_zone=Asia/Tokyo")
		f.expectRows("source=~i* | where ts > '2030-01-01' | stats count(), count(old)", "[[0,0]]")
		f.direct(http.MethodDelete, "/~i0", "")
		if reply := f.proxy.PPL(f, f.named("source=~i* | where ts > '"+minute(0)+"' | fields old")); reply.Status != http.StatusBadRequest {
			f.Errorf("a name that no index maps any more: %s", reply.Body)
		}
	})
}

// A filter on what only looks like the source's time must not leave an index out.
func TestOnlyTheSourcesOwnTimeChoosesIndices(t *testing.T) {
	f := setUp(t, "admin", "")
	f.direct(http.MethodPost, "/~i0/_doc?refresh=true", `{"ts": "2020-01-01T00:00:00Z", "as": "2024-06-01T00:00:00Z", "n": 10}`)
	f.direct(http.MethodPost, "/~i1/_doc?refresh=true", `{"ts": "2024-06-01T00:00:00Z", "as": "2024-06-01T00:00:00Z", "n": 1}`)
	for steps, want := range map[string]string{
		"where ts > '2024-01-01'":                                              "[[1]]",
		"rename ts as t | where t > '2024-01-01'":                              "[[1]]",
		"rename a* as t* | where ts > '2024-01-01'":                            "[[11]]",
		"eval ts = `as` | where ts > '2024-01-01'":                             "[[11]]",
		"where ts > '2024-01-01' or n = 10":                                    "[[11]]",
		"sort ts | head 1 | where ts > '2024-01-01'":                           "[[null]]",
		"where ts > '2024-01-01' | append [source=~i*]":                        "[[12]]",
		"eventstats sum(n) as n | where ts > '2024-01-01'":                     "[[11]]",
		"where ts > '2024-01-01' | appendcol [stats max(n) as m] | eval n = m": "[[10]]",
	} {
		f.expectRows("source=~i* | "+steps+" | stats sum(n)", want)
	}
}

func TestWindowsOverDriftingIndicesFollowAModel(t *testing.T) {
	forEachCaller(t, func(f *fixture) {
		random, model := rand.New(rand.NewPCG(30, 1)), map[string][][2]int{}
		for round := range 25 {
			index := fmt.Sprint("i", random.IntN(5))
			if _, exists := model[index]; exists && random.IntN(6) == 0 && len(model) > 1 {
				f.direct(http.MethodDelete, "/~"+index, "")
				delete(model, index)
			} else {
				at := 600*int(index[1]-'0') + random.IntN(900)
				f.direct(http.MethodPost, "/~"+index+"/_doc?refresh=true",
					fmt.Sprintf(`{"ts": "%sZ", "n": %d, "f%s": 1}`, strings.Replace(minute(at), " ", "T", 1), round, index))
				model[index] = append(model[index], [2]int{at, round})
			}
			from := 600*random.IntN(5) + random.IntN(50)
			rows, reached := 0, map[string]bool{}
			for name, documents := range model {
				for _, document := range documents {
					if document[0] >= from && document[0] <= from+700 {
						rows++
						reached[name] = true
					}
				}
			}
			reply := f.proxy.PPL(f, f.named(fmt.Sprintf("source=~i* | where ts >= '%s' and ts <= '%s'", minute(from), minute(from+700))))
			if reply.Get("total").Int() != int64(rows) || (rows > 0 && int(reply.Get("schema.#").Int()) != 2+len(reached)) {
				f.Fatalf("round %d: want %d rows of %v, got %s", round, rows, reached, reply.Body)
			}
		}
	})
}

func TestAFirstQueryReadsOnlyTheMappingsItNeeds(t *testing.T) {
	first := setUp(t, "admin", "")
	first.wide(6)
	for _, caller := range []string{"admin", "plain"} {
		f := setUp(t, caller, "")
		f.prefix = first.prefix
		f.set(func() {
			f.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
				if strings.HasSuffix(r.URL.Path, "/_mapping") && r.URL.Path != f.named("/~d5/_mapping") {
					t.Errorf("%s read %s", caller, r.URL.Path)
				}
				return false
			}
		})
		for _, as := range []harness.Endpoint{f.proxy, f.proxy.With("Cookie", "session=new")} {
			f.proxy = as
			f.expectRows("source=~d* | where ts >= '"+minute(5*24*60)+"' | stats sum(n)", "[[5]]")
		}
	}
}
