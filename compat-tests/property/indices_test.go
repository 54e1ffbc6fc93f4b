package property

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// indices are the data under test, and write to it as a user's writers would.
type indices struct {
	t      *testing.T
	r      *rand.Rand
	node   harness.Endpoint
	prefix string
	// layouts are those of the indices in order, by name without the prefix.
	names   []string
	layouts map[string]layout
	lastID  int
}

const stream = "stream"

// load creates a tidy index, awkward ones, daily ones whose mappings drift, and a data
// stream whose mapping drifts at each rollover.
func load(t *testing.T, node harness.Endpoint, r *rand.Rand) *indices {
	x := &indices{t: t, r: r, node: node, prefix: node.Prefix(t), layouts: map[string]layout{}, lastID: -1}
	x.create("plain", 2, 40, drift(r, 0, false, 1))
	x.create("odd_a", 3, 40, drift(r, 0, true, 2))
	x.create("odd_b", 1, 40, drift(r, 1, true, 3))
	node.Must(t, http.MethodPut, "/"+x.prefix+"odd_a/_alias/"+x.prefix+"filtered", `{"filter": {"range": {"id": {"gte": 50}}}}`)
	t.Cleanup(func() {
		node.Do(t, http.MethodDelete, "/_data_stream/"+x.prefix+stream, nil)
		node.Do(t, http.MethodDelete, "/_index_template/"+x.prefix+stream, nil)
	})
	for day := 1; day <= 3; day++ {
		x.create(fmt.Sprint("daily_", day), 1, 15, drift(r, 0.4, false, day))
		x.rollOver()
	}
	return x
}

// source picks something to query.
func (x *indices) source(r *rand.Rand) string {
	return x.prefix + pick(r, "plain", "plain", "odd_a", "odd_a", "odd_*", "filtered", "daily_*", "daily_*", stream, stream)
}

func (x *indices) document(name string) string {
	x.lastID++
	return x.layouts[name].document(x.r, x.lastID)
}

func (x *indices) create(name string, shards, count int, l layout) {
	x.names, x.layouts[name] = append(x.names, name), l
	documents := make([]string, count-1)
	for i := range documents {
		documents[i] = x.document(name)
	}
	x.node.Load(x.t, x.prefix+name, shards, l.mapping(), documents)
	x.replace(name, 2) // makes a second segment, and leaves a deleted document behind
}

func (x *indices) replace(name string, id int) {
	x.node.Must(x.t, http.MethodPut, fmt.Sprintf("/%s%s/_doc/%d?refresh=true", x.prefix, name, id), x.document(name))
}

func (x *indices) append(name string, count int) {
	var bulk strings.Builder
	for range count {
		bulk.WriteString(`{"create": {}}` + "\n" + x.document(name) + "\n")
	}
	x.node.Must(x.t, http.MethodPost, "/"+x.prefix+name+"/_bulk?refresh=true", bulk.String())
}

// rollOver gives the stream its next day's index, with another mapping.
func (x *indices) rollOver() {
	name, next := x.prefix+stream, drift(x.r, 0.3, false, x.layouts[stream].day%28+1)
	next.drifted["@timestamp"] = false // OpenSearch 2 takes only a date here
	x.node.Must(x.t, http.MethodPut, "/_index_template/"+name, fmt.Sprintf(
		`{"index_patterns": [%q], "data_stream": {}, "template": {"settings": {"number_of_replicas": %d}, "mappings": %s}}`,
		name, harness.Replicas(), next.mapping()))
	if _, exists := x.layouts[stream]; exists {
		x.node.Must(x.t, http.MethodPost, "/"+name+"/_rollover", nil)
	}
	x.layouts[stream] = next
	x.append(stream, 12)
}

// write changes every source: it appends, updates or deletes, or rolls the stream over.
func (x *indices) write() {
	for _, name := range x.names {
		switch id := 1 + x.r.IntN(14); x.r.IntN(4) {
		case 0:
			x.replace(name, id)
		case 1:
			x.node.Do(x.t, http.MethodDelete, fmt.Sprintf("/%s%s/_doc/%d?refresh=true", x.prefix, name, id), nil) // it may be gone
		default:
			x.append(name, 2)
		}
	}
	if x.r.IntN(3) == 0 {
		x.rollOver()
	} else {
		x.append(stream, 2)
	}
}
