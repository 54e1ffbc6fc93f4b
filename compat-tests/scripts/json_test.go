package scripts

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

const jsonMapping = `{"properties": {"id": {"type": "integer"}, "body": {"type": "text"}}}`

var (
	jsonKeys    = []string{`"a"`, `"a"`, `"b"`, `"\u0061"`, `"a.b"`, `""`, `"b{}"`, `"\ud83d\ude00"`}
	jsonScalars = []string{
		`"u7"`, `"\u00757"`, `"u\u0037"`, `"U7"`, `"a/b"`, `"a\/b"`, `"a\u002Fb"`, `"x\nu7"`, `"-"`, `""`, `"two words"`, `"it's 1,5_x"`,
		`"\ud83d\ude00"`, `"😀"`, `"\ud83d"`, `"\ude00\ud83d!"`, `"\ud83d\u0041"`, `"\"\\\b\f\r\t\u0001\u001f"`, `"é"`, `"200"`, `"true"`,
		"200", "-200", "0", "-0", "-0.0", "1.50", "1e2", "100.0", "1E-7", "1.5e+300", "0.1234567890123456789", "12345678901234567890123",
		"true", "false", "null",
	}
	jsonFaults = []string{`"`, `\`, `\x`, `\u12`, ",", ":", "}", "]", "{", "[", "0", "1.", "e", "-", "\n", "x", ",3", "_", `{"a":"u7"}`}
)

func randomJSON(random *rand.Rand, depth int) string {
	blank := func() string { return pick(random, []string{"", "", "", " ", "\n\t"}) }
	if depth > 3 || random.IntN(10) < 3*depth {
		return pick(random, jsonScalars)
	}
	isArray, children := random.IntN(4) == 0, make([]string, random.IntN(4))
	for i := range children {
		children[i] = blank() + randomJSON(random, depth+1) + blank()
		if !isArray {
			children[i] = blank() + pick(random, jsonKeys) + blank() + ":" + children[i]
		}
	}
	if isArray {
		return "[" + strings.Join(children, ",") + blank() + "]"
	}
	return "{" + strings.Join(children, ",") + blank() + "}"
}

// damaged cuts a text short, or puts something into it or after it.
func damaged(random *rand.Rand, text string) string {
	at := random.IntN(len(text))
	for !utf8.RuneStart(text[at]) {
		at--
	}
	return pick(random, []string{text[:at], text[:at] + pick(random, jsonFaults) + text[at:], text + pick(random, jsonFaults)})
}

func jsonDocuments() []string {
	random := rand.New(rand.NewPCG(7, 11))
	nested := func(depth int) string {
		return `{"a":"u7","deep":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + `,"b":200}`
	}
	bodies := []string{nested(1000), nested(1001), `{"a":200,3}`, `{"a":200x}`, `{"b":[1,200,3]}`, `"u7" x`, " "}
	for _, scalar := range jsonScalars {
		bodies = append(bodies, scalar, `{"a":`+scalar+`,"b":[1,`+scalar+`,2]}`)
	}
	for len(bodies) < 900 {
		body := randomJSON(random, 0)
		if random.IntN(4) == 0 {
			body = damaged(random, body)
		}
		bodies = append(bodies, body)
	}
	documents := []string{`{"id": -1}`, `{"id": -2, "body": ["{\"a\": \"u7\"}", "{\"a\": 200}"]}`}
	for id, body := range bodies {
		document, _ := json.Marshal(map[string]any{"id": id, "body": body})
		documents = append(documents, string(document))
	}
	return documents
}

func byPath(path string) string { return fmt.Sprintf(`spath input=body output=v path="%s"`, path) }

func byName(name string) string { return "spath input=body | eval v = `body." + name + "`" }

func (r *rig) testScanner(t *testing.T) {
	extractions := []string{"eval v = cast(json_valid(body) as string)"}
	for _, path := range []string{"$", "a", "b", "a.b", "a.a.a", "['a.b']", "['']", "😀", "{0}", "a{1}", "b{}", "{}.a", "a{}.b{}"} {
		extractions = append(extractions, byPath(path))
	}
	for _, name := range []string{"a", "b", "a.b", "a.a.a", "😀", "{}", "b{}", "{}.a", "a{}.b"} {
		extractions = append(extractions, byName(name))
	}
	for _, extraction := range extractions {
		reply, _ := r.onDataNodes(t, "source=json | "+extraction+" | stats count() by id, v", asGroupKey)
		if len(reply.Get("datarows.#(2!~null)#").Array()) < 3 {
			t.Errorf("%s finds too little to compare", extraction)
		}
	}
}

const prefilterMark = `"regexp":{"body":"u00(`

func (r *rig) testPrefilter(t *testing.T) {
	// Each text says whether it narrows the search as an object's member, and as an array's element.
	for text, narrows := range map[string][2]bool{
		"u7": {true, true}, "a/b": {true, true}, "two words": {true, true}, "it''s 1,5_x": {true, true},
		"200": {true, false}, "-200": {true, false}, "0": {true, false}, "true": {true, false},
		"-": {}, "": {}, "100.0": {}, "1.5": {}, "é": {}, "😀": {},
	} {
		for i, extraction := range []string{byPath("a"), byName("a"), byPath("b{1}")} {
			query := fmt.Sprintf("source=json | %s | where v = '%s' | sort id | fields id", extraction, text)
			reply, seen := r.onDataNodes(t, query, asFilter)
			if reply.Get("total").Int() == 0 || seen.has(prefilterMark) != narrows[i/2] {
				t.Errorf("%s: %d rows, prefiltered: %t", query, reply.Get("total").Int(), seen.has(prefilterMark))
			}
		}
	}
	for _, condition := range []string{"a in ('u7', 'null')", "not a = 'u7'", "a = 'u7' or `b{}` = 'u7'", "a = 200", "a = '[u7, u7]'"} {
		r.onDataNodes(t, "source=json | spath input=body | where "+condition+" | sort id | fields id", asFilter)
	}
}

// testSparse has so few candidates that the coordinator checks them.
func (r *rig) testSparse(t *testing.T) {
	documents := slices.Repeat([]string{`{"body": "{\"a\": \"common\"}"}`}, 5000)
	documents = append(documents, `{"body": "{\"a\": \"u7\"}"}`, `{"body": "{\"a\": \"\\u00757\"}"}`, `{"body": "{\"b\": \"u7\"}"}`)
	r.node.Load(t, "sparse", 1, jsonMapping, documents)
	const query = "source=sparse | spath input=body | where a = '%s' | stats count()"
	reply, seen := r.same(t, fmt.Sprintf(query, "u7"))
	request := r.proxy.Explain(t, fmt.Sprintf(query, "u7")).Get("pplproxy.reads.0.requests.0.query|@ugly").Raw
	if reply.Get("datarows.0.0").Int() != 2 || !strings.Contains(request, prefilterMark) || seen.has(`"u7"`) {
		t.Errorf("%s from %s", reply.Body, request)
	}
	r.onDataNodes(t, fmt.Sprintf(query, "common"), prefilterMark)
}

// testAnalysers uses analysers under which the value "the" has no word of its own.
func (r *rig) testAnalysers(t *testing.T) {
	for index, definition := range map[string]string{
		"named":    `{"mappings": {"properties": {"body": {"type": "text", "analyzer": "whitespace"}}}}`,
		"default":  `{"settings": {"analysis": {"analyzer": {"default": {"type": "english"}}}}}`,
		"standard": `{"settings": {"analysis": {"analyzer": {"standard": {"type": "keyword"}}}}, "mappings": {"properties": {"body": {"type": "text", "analyzer": "standard"}}}}`,
	} {
		r.node.Must(t, http.MethodPut, "/"+index, definition)
		r.node.Must(t, http.MethodPost, "/"+index+"/_doc?refresh=true", `{"body": "{\"a\":\"the\"}"}`)
		reply, seen := r.onDataNodes(t, "source="+index+" | spath input=body | where a = 'the' | fields a", asFilter)
		if reply.Get("total").Int() != 1 || seen.has(prefilterMark) {
			t.Errorf("%s: %s, prefiltered: %t", index, reply.Body, seen.has(prefilterMark))
		}
	}
}
