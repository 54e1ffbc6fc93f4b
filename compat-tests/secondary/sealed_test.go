package secondary

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// signedIn gives the proxy a service identity, as it has on a cluster with access rules.
const signedIn = "connection: {username: service, password: a-password-that-is-long}"

// withVersion1 has a source of four documents, and its index as the first release stored it.
func withVersion1(t *testing.T) *fixture {
	f := setUp(t)
	f.load(f.index, 1, nil)
	for id := 1; id <= 4; id++ {
		f.write(fmt.Sprintf(`{"index": {"_id": "key%d"}}`, id), fmt.Sprintf(`{"id": %d, "v": "secret%d"}`, id, id))
	}
	stats := f.node.Must(f, http.MethodGet, "/"+f.index+"/_stats?level=shards", nil).Get("indices.*")
	history := sha256.Sum256([]byte(stats.Get("uuid").Str + stats.Get("shards.0.0.commit.user_data.history_uuid").Str))
	text, err := os.ReadFile("testdata/version1.json")
	if err != nil {
		t.Fatal(err)
	}
	names := strings.NewReplacer("STORES", f.stores, "SOURCE", f.index, "HISTORY", hex.EncodeToString(history[:16]))
	stored := gjson.Parse(names.Replace(string(text)))
	for name, index := range stored.Get("indices").ForEach {
		f.node.Must(f, http.MethodPut, "/"+name.Str, index.Raw)
	}
	var bulk strings.Builder
	for _, d := range stored.Get("documents").ForEach {
		fmt.Fprintf(&bulk, `{"index": {"_index": %s, "_id": %s, "version": %s, "version_type": "external"}}`+"\n%s\n",
			d.Get("_index").Raw, d.Get("_id").Raw, d.Get("_version").Raw, d.Get("_source").Raw)
	}
	f.node.Must(f, http.MethodPost, "/_bulk?refresh=true", bulk.String())
	return f
}

// readable is all that a role on every index can read of the stores.
func (f *fixture) readable() string {
	return f.node.Do(f, http.MethodGet, "/"+f.stores+"*/_search?size=1000&version=true&expand_wildcards=all", nil).Body
}

func (f *fixture) showsValuesOrIDs() bool {
	all := f.readable()
	return !strings.Contains(all, `"definitions"`) || strings.Contains(all, "secret1") || strings.Contains(all, "key1") ||
		strings.Contains(all, hex.EncodeToString([]byte("secret"))) || strings.Contains(all, "7654321")
}

// goesOn checks that an index of withVersion1 is used, and follows updates and deletes.
func (f *fixture) goesOn() {
	f.catchUp("v")
	f.expect("where v = 'secret3'", "[3]")
	f.write(`{"index": {"_id": "key2"}}`, `{"id": 2, "v": 7654321}`, `{"delete": {"_id": "key3"}}`,
		`{"index": {}}`, `{"id": 5, "v": "secret1"}`)
	f.catchUp("v")
	f.expect("where v in ('secret1', 'secret2', 'secret3', '7654321.0')", "[1,2,5]")
	f.expect("where v = 7654321", "[2]")
	if entries := len(f.entries("v")); entries != 4 || !f.usesIndex("where v = 'secret1'") {
		f.Errorf("the index has %d entries, or is not used", entries)
	}
}

func TestVersion1GoesOnWhereNoRulesApply(t *testing.T) {
	f := withVersion1(t)
	before := f.ownIndices()
	f.start("")
	f.goesOn()
	if after := f.ownIndices(); after != before || !strings.Contains(f.readable(), "lzqeuy6n7t6h/0/key1") {
		t.Errorf("the stores were built anew: %s", after)
	}
}

func TestVersion1IsSealedWhereRulesMayApply(t *testing.T) {
	f := withVersion1(t)
	if !f.showsValuesOrIDs() {
		t.Fatal("the check finds nothing in plain entries")
	}
	f.config = signedIn
	f.start("")
	f.eventually("deleted the plain stores", func() bool { return !f.showsValuesOrIDs() })
	f.goesOn()
	if f.showsValuesOrIDs() {
		t.Errorf("the stores show %s", f.readable())
	}
	f.expect("where v >= 'secret4'", "[4]")

	// A proxy with another secret must not take the entries for none.
	f.config = strings.Replace(signedIn, "long", "longer", 1)
	f.freeze()
	f.expect("where v = 'secret4'", "[4]")
	f.thaw()
	f.eventually("used entries under the new secret", func() bool { return f.usesIndex("where v = 'secret4'") })
	f.expect("where v = 'secret4'", "[4]")
}

func TestNothingIsStoredWithoutASecret(t *testing.T) {
	f := withVersion1(t)
	f.config = "connection: {username: service, password: short}"
	f.start("")
	f.eventually("said why it failed", func() bool {
		return strings.Contains(f.proxy.Must(f, http.MethodGet, routes+"v", nil).Get("reason").Str, "indexes.secret_file")
	})
	if own := f.ownIndices(); own != "catalog requests" {
		t.Errorf("it keeps %s", own)
	}
	f.expect("where v = 'secret3'", "[3]")
	reply := f.proxy.Do(f, http.MethodPut, routes+"w", `{"source": "`+f.index+`", "path": "w"}`)
	if reply.Status != http.StatusBadRequest || !strings.Contains(reply.Body, "indexes.secret_file") {
		t.Errorf("a new index: %d %s", reply.Status, reply.Body)
	}
	secret := t.TempDir() + "/secret"
	if err := os.WriteFile(secret, []byte("a secret that is long enough\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	f.start(", secret_file: " + secret)
	f.goesOn()
}

func TestASearchPipelineTurnsTheIndexOff(t *testing.T) {
	f := setUp(t)
	f.load(f.index, 1, []string{`{"id": 1, "v": 7}`, `{"id": 2, "w": 7}`})
	f.start("")
	f.define("v", "", "v")
	f.catchUp("v")
	f.node.Must(f, http.MethodPut, "/_search/pipeline/"+f.index, `{"request_processors": [{"filter_query": {"query": {"match_all": {}}}}]}`)
	defer f.node.Must(f, http.MethodDelete, "/_search/pipeline/"+f.index, nil)
	f.node.Must(f, http.MethodPut, "/"+f.index+"/_settings", `{"index.search.default_pipeline": "`+f.index+`"}`)
	// Without its entry, the row shows whether the query relied on the index.
	f.node.Must(f, http.MethodPost, "/"+f.stores+"-entries-*/_delete_by_query?refresh&expand_wildcards=all",
		`{"query": {"term": {"number": 7}}}`)
	f.expect("where v = 7", "[1]")
}
