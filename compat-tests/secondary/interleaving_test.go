package secondary

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
)

var long = strings.Repeat("é", 100)

var values = []string{
	`10`, `"10"`, `10.0`, `" 1e1 "`, `7`, `-0.0`, `0`, `2.5`, `9007199254740993`, `9007199254740992`, `123456789012345678901234567890`,
	`"a"`, `"b"`, `"B"`, `""`, `"\u0061"`, `true`, `"TRUE"`, `false`, `null`, `[]`, `[7, "a"]`, `[[10], null]`, `{"k": 1}`,
	`"x` + long + `1"`, `"x` + long + `2"`,
}

var tests = []string{
	"= 10", "= '10'", "= 0", "= 2.5", "= 'a'", "= ''", "= true", "= 'true'", "= 9007199254740993", "= 'x" + long + "1'", "in ('a', 'B', '7')", "in (7, 0)",
	"> 7", ">= '7'", "< 'b'", "<= 0", "> 9007199254740992", "> 'x" + long + "1'", "between 8 and 9", "= 7 or % = 'b'",
}

var subjects = []struct{ before, name string }{
	{"", "u.v"}, {"spath input=body | ", "user.id"}, {"spath input=body path=user.id output=x | ", "x"},
}

func filterOf(subject, test int) string {
	s := subjects[subject]
	return s.before + "where " + s.name + " " + strings.ReplaceAll(tests[test], "%", s.name)
}

func randomDocument(r *rand.Rand, id int) string {
	pick := func() string { return values[r.IntN(len(values))] }
	unmapped := []string{`"u": {"v": ` + pick() + `}`, `"u.v": ` + pick(), `"u": [{"v": ` + pick() + `}, {"v": ` + pick() + `}]`, `"user": {"id": ` + pick() + `}`}
	bodies := []string{`{"user": {"id": ` + pick() + `}}`, `{"user": {"id": ` + pick() + `}}`, `{"user.id": ` + pick() + `}`, `{"user": {"id": 10`}
	return fmt.Sprintf(`{"id": %d, %s, "body": %q}`, id, unmapped[r.IntN(len(unmapped))], bodies[r.IntN(len(bodies))])
}

func (f *fixture) writeRandomly(r *rand.Rand, count int) {
	var lines []string
	for range count {
		// Routing fills one shard faster than the others.
		id, routing := r.IntN(150), ""
		if id%2 == 0 {
			routing = `, "routing": "hot"`
		}
		target := fmt.Sprintf(`{"_id": "%d"%s}`, id, routing)
		if r.IntN(4) == 0 {
			lines = append(lines, `{"delete": `+target+`}`)
		} else {
			lines = append(lines, `{"index": `+target+`}`, randomDocument(r, id))
		}
	}
	f.write(lines...)
}

func TestInterleavedWritesKillsAndQueries(t *testing.T) {
	f, r := setUp(t), rand.New(rand.NewPCG(10, 1))
	f.load(f.index, 3, nil)
	f.writeRandomly(r, 200)
	f.start("")
	f.define("field", "", "u.v")
	f.catchUp("field")
	f.writeRandomly(r, 20)
	f.define("json", "body", "user.id")
	f.catchUp("json")
	const forced = "strategy=secondaryIndex"
	for range 25 {
		f.writeRandomly(r, 1+r.IntN(25))
		switch r.IntN(8) {
		case 0, 1:
			f.start(", documents_per_second: 200") // slow enough to be killed in mid-pass
		case 2:
			f.catchUp("field")
		}
		f.agrees(filterOf(r.IntN(len(subjects)), r.IntN(len(tests))), forced)
	}

	f.catchUp("field", "json")
	for test := range tests {
		for _, subject := range []int{0, 1 + test%2} {
			filter := filterOf(subject, test)
			f.agrees(filter, forced)
			if !f.usesIndex(filter, forced) {
				t.Errorf("no index for %s", filter)
			}
		}
	}

	followed := [][]string{f.entries("field"), f.entries("json"), f.entries("")}
	f.stores += "2"
	f.start("")
	f.define("field", "", "u.v")
	f.define("json", "body", "user.id")
	f.catchUp("field", "json")
	for i, name := range []string{"field", "json", ""} {
		if fresh := f.entries(name); len(fresh) == 0 || !slices.Equal(followed[i], fresh) {
			t.Errorf("store %q holds\n%v\nbut a fresh build\n%v", name, followed[i], fresh)
		}
	}
	if documents := f.node.Must(f, http.MethodGet, "/"+f.index+"/_count", nil).Get("count").Int(); int(documents) != len(followed[2]) {
		t.Errorf("%d records for %d documents", len(followed[2]), documents)
	}
}
