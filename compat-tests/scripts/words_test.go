package scripts

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// analysed are the settings and the mapping of m in each index. The names of those that map it as text start with text_.
var analysed = map[string][2]string{
	"text_default":    {`{}`, `{"type": "text"}`},
	"text_english":    {`{}`, `{"type": "text", "analyzer": "english"}`},
	"text_simple":     {`{}`, `{"type": "text", "analyzer": "simple", "norms": false}`},
	"text_stop":       {`{}`, `{"type": "text", "analyzer": "stop"}`},
	"text_whitespace": {`{}`, `{"type": "text", "analyzer": "whitespace", "search_analyzer": "english"}`},
	"text_searched":   {`{"default_search": {"type": "keyword"}}`, `{"type": "text", "index_prefixes": {}}`},
	"text_cjk":        {`{}`, `{"type": "text", "analyzer": "cjk"}`},
	"text_redefined":  {`{"default": {"type": "standard", "stopwords": "_english_", "max_token_length": 5}}`, `{"type": "text"}`},
	"text_filtered": {
		`{"standard": {"tokenizer": "standard", "char_filter": ["html_strip"], "filter": ["asciifolding", "uppercase"]}}`,
		`{"type": "text", "analyzer": "standard"}`,
	},
	"text_unindexed": {`{}`, `{"type": "text", "index": false}`},
	"text_late":      {`{}`, ``},
	"keyword":        {`{}`, `{"type": "keyword", "ignore_above": 20}`},
	"unmapped":       {`{}`, ``},
	"number":         {`{}`, `{"type": "long", "ignore_malformed": true}`},
}

var pieces = []string{
	"the", "The", "running", "runs", "TimeOut", "deadline", "user", "k", "s", "504", "10", "3", "x9", "_", "__", "'s",
	" ", " ", " ", " ", " ", " ", "=", "=", "-", "/", ".", ".", ",", ":", ";", "'", `"`, "\n", "#", "*", "%", `\`, "<b>", "&amp;",
	"é", "É", "ß", "\u212a", "İ", "ſ", "Ошибка", "서버", "连接", "超时", "の", "カタ", "א", "ก", "\u0301", "\u200d", "\u00ad", "\u00a0", "\ufe0f\u20e3", "😀", "𝒜", "１",
}

func randomLine(r *rand.Rand) string {
	var line strings.Builder
	for range 3 + r.IntN(12) {
		if r.IntN(30) == 0 { // so that the tokenizer cuts within the next word
			run := []string{"a", "7", "_", "𝒜"}[r.IntN(4)]
			word := []string{"deadline", "deadline", "dea.dl_in'e", "10.2.3,4", "x__"}[r.IntN(5)]
			line.WriteString(" " + strings.Repeat(run, (246+r.IntN(9))/((len(run)+2)/3)) + word)
		}
		line.WriteString(pieces[r.IntN(len(pieces))])
	}
	return line.String()
}

// loadAnalysed puts the same values into each index, and returns their texts.
func loadAnalysed(t *testing.T, node harness.Endpoint, prefix string, r *rand.Rand) (lines []string) {
	var bulk strings.Builder
	for id := range 80 {
		lines = append(lines, randomLine(r))
		var m any = lines[len(lines)-1]
		switch id % 20 {
		case 0:
			m = []any{lines[len(lines)/2], nil, m}
		case 1:
			m = []any{nil, []string{}, 50410, true}[id/20]
		}
		document, _ := json.Marshal(map[string]any{"id": id, "m": m})
		fmt.Fprintf(&bulk, "{\"index\": {}}\n%s\n", document)
	}
	for name, definition := range analysed {
		mapping := `"dynamic": false, "properties": {"id": {"type": "integer"}}`
		if definition[1] != "" {
			mapping = `"properties": {"id": {"type": "integer"}, "m": ` + definition[1] + `}`
		}
		settings := `"number_of_replicas": 0, "translog.durability": "async", "analysis": {"analyzer": ` + definition[0] + `}`
		node.Must(t, http.MethodPut, "/"+prefix+name, `{"settings": {`+settings+`}, "mappings": {`+mapping+`}}`)
		node.Do(t, http.MethodPost, "/"+prefix+name+"/_bulk?refresh=true", bulk.String()) // a number takes no boolean
	}
	node.Must(t, http.MethodPut, "/"+prefix+"text_late/_mapping", `{"properties": {"m": {"type": "text"}}}`)
	return lines
}

var longRun = regexp.MustCompile(`[a7_𝒜]{120,}`)

func quoted(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
}

// randomTest returns commands and a condition that look for a part of some line. Names that it defines end in n.
func randomTest(r *rand.Rand, lines []string, n int) (commands, condition string) {
	part := func() []rune {
		line := []rune(lines[r.IntN(len(lines))])
		from := r.IntN(len(line))
		if cut := longRun.FindStringIndex(string(line)); cut != nil && r.IntN(4) > 0 {
			from = min(len([]rune(string(line)[:cut[1]])), len(line)-1)
		}
		return line[from:min(from+3+r.IntN(14), len(line))]
	}
	spelled := func(text []rune) (pattern string) {
		for _, c := range text {
			pattern += fmt.Sprintf(`\x{%x}`, c)
		}
		return pattern
	}
	text := part()
	escape := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace
	group := fmt.Sprint("g", n)
	start := r.IntN(len(text))
	end := start + 1 + r.IntN(len(text)-start)
	around := spelled(text[:start]) + "(?<" + group + ">[\\s\\S]+?)" + spelled(text[end:])
	onGroup := []string{"%s != ''", "%s = " + strings.ReplaceAll(quoted(string(text[start:end])), "%", "%%"), "cast(%s as double) > 0", "isnotnull(%s)",
		"isnull(%s)", "%s = ''", "not cast(%s as double) > 5", "like(%s, '%%dead%%')"}[r.IntN(8)]
	onGroup = fmt.Sprintf(onGroup, group)
	switch r.IntN(9) {
	case 0:
		return "", "like(m, " + quoted("%"+escape(string(text))+"%") + ", true)"
	case 1:
		return "", "ilike(m, " + quoted("%"+escape(strings.ToUpper(string(text)))+"%") + ")"
	case 2:
		return "", "ilike(m, " + quoted("%"+escape(string(text[:start]))+"_"+escape(string(text[start+1:]))+"%") + ")"
	case 3:
		return "", "regexp_match(m, '" + []string{"", "(?i)", "(?iu)"}[r.IntN(3)] + spelled(text) + "')"
	case 4:
		return "", "regexp_match(m, '" + spelled(text) + "|" + spelled(part()) + "(?!x)')"
	case 5:
		return "| parse m '(?s).*" + around + ".*' ", onGroup
	case 6:
		return "| grok m '" + around + "' ", onGroup
	}
	return "| rex field=m '" + around + "' ", onGroup
}

var wordQuery = regexp.MustCompile(`"(term|prefix|regexp|match)":\{"m":`)

// TestPrefiltersLoseNoRow compares each condition as a filter with its value in every row of a plain scan.
func TestPrefiltersLoseNoRow(t *testing.T) {
	node := harness.Node(t)
	prefix := node.Prefix(t)
	seed, queries := harness.Exploration(1, 80)
	r := rand.New(rand.NewPCG(seed, 0))
	lines := loadAnalysed(t, node, prefix, r)
	proxy := harness.StartProxy(t, node.URL, "").Uncached() // the cache could answer in place of the index
	// The coordinator checks the candidates, which spares the node a compilation for each pattern.
	params := []string{"without=script", "strategy=textPrefilter"}
	const batch = 20
	narrowed := 0
	for round := range int(queries) / batch {
		source := "source=" + prefix + []string{"text_* ", "* "}[round%2]
		var filters []string
		reference, shown := source, "_index, id"
		for n := range batch {
			commands, condition := randomTest(r, lines, n)
			filters = append(filters, source+commands+"| where "+condition+" | fields _index, id")
			reference += fmt.Sprintf("%s| eval c%d = %s ", commands, n, condition)
			shown += fmt.Sprint(", c", n)
		}
		all := proxy.PPL(t, reference+"| fields "+shown, "pushdown=false")
		if all.Status != http.StatusOK {
			t.Fatalf("%s: %s", reference, all.Body)
		}
		rows := all.Get("datarows").Array()
		for n, query := range filters {
			var want, got []string
			for _, row := range rows {
				if cells := row.Array(); cells[2+n].Bool() {
					want = append(want, cells[0].Str+" "+cells[1].Raw)
				}
			}
			reply := proxy.PPL(t, query, params...)
			for _, row := range reply.Get("datarows").ForEach {
				got = append(got, row.Get("0").Str+" "+row.Get("1").Raw)
			}
			if reply.Status != http.StatusOK || !slices.Equal(got, want) {
				lost := slices.DeleteFunc(want, func(row string) bool { return slices.Contains(got, row) })
				t.Errorf("seed %d: %+q lost %.300v: %.200s", seed, query, fmt.Sprint(lost), reply.Body)
			}
			if len(want) > 0 && wordQuery.MatchString(proxy.Explain(t, query, params...).Get("pplproxy.reads|@ugly").Raw) {
				narrowed++
			}
		}
	}
	if narrowed < int(queries)/5 {
		t.Errorf("only %d of %d conditions had a prefilter and a row", narrowed, queries)
	}
}

// TestPrefiltersNarrow counts the documents that the index leaves to be checked.
func TestPrefiltersNarrow(t *testing.T) {
	node := harness.Node(t)
	index := node.Prefix(t) + "logs"
	documents := slices.Repeat([]string{`{"m": "call to cache:6379 done status=200 took 3ms"}`}, 5200)
	documents = append(documents, `{"m": "call to db:5432 failed: Deadline exceeded status=504 retries=3 from 10.2.3.4 连接超时"}`)
	node.Load(t, index, 1, `{"properties": {"m": {"type": "text"}}}`, documents)
	proxy := harness.StartProxy(t, node.URL, "").Endpoint
	for _, commands := range []string{
		`where like(m, '%deadline exceeded%')`, `where like(m, '%eadlin%')`, `where m contains '10.2.3.4'`, `where like(m, '%连接超时%')`,
		`where like(m, '%deadline%') or like(m, '% refused%')`, `regex m='(?i)deadline|refused'`,
		`rex field=m 'call to (?<peer>\w+):\d+ failed' | where isnotnull(peer)`, `rex field=m 'status=(?<code>\d+) ' | where code = '504'`,
		`parse m '.* failed: (?<why>.*)' | where why != ''`, `grok m 'status=%{INT:code} ' | where code = '504'`,
		`grok m 'retries=%{INT:n:int}' | where n > 1`, `extract field=m | where retries = 3`,
	} {
		query := "source=" + index + " | " + commands + " | stats count()"
		request := proxy.Explain(t, query).Get("pplproxy.reads.0.requests.0.query").Raw
		candidates := node.Must(t, http.MethodPost, "/"+index+"/_count", `{"query": `+request+`}`).Get("count").Int()
		if reply := proxy.PPL(t, query); candidates != 1 || strings.Contains(request, `"script"`) || reply.Get("datarows.0.0").Int() != 1 {
			t.Errorf("%s: %s from %d candidates of %.400s", commands, reply.Body, candidates, request)
		}
	}
	// These may hold where the pattern does not match.
	for _, condition := range []string{"isnull(n)", "not like(m, '% retries=%')", "coalesce(n, 0) = 0", "n > 1 or length(m) > 1"} {
		query := "source=" + index + " | grok m ' retries=%{INT:n:int}' | where " + condition
		if reads := proxy.Explain(t, query, "without=script").Get("pplproxy.reads|@ugly").Raw; wordQuery.MatchString(reads) {
			t.Errorf("%s has a prefilter: %.400s", condition, reads)
		}
	}
}

// TestPrefiltersFindWordsThatAreCut moves the tokenizer's cut through each word.
func TestPrefiltersFindWordsThatAreCut(t *testing.T) {
	node := harness.Node(t)
	prefix := node.Prefix(t)
	words := []string{"DeadLine", "abc", "de.ad_li'ne", "10.2.3,4", "_x__", "서버연결"}
	var documents []string
	for _, word := range words {
		for _, run := range []string{"z", "7", "_"} {
			for length := 243; length <= 256; length++ {
				documents = append(documents, fmt.Sprintf(`{"m": "%s%s x"}`, strings.Repeat(run, length), word))
			}
		}
	}
	analysers := []string{"standard", "simple", "whitespace"}
	for _, name := range analysers {
		node.Load(t, prefix+name, 1, `{"properties": {"m": {"type": "text", "analyzer": "`+name+`"}}}`, documents)
	}
	proxy := harness.StartProxy(t, node.URL, "").Endpoint
	for _, word := range words {
		for _, after := range []string{"%", " %"} {
			query := "source=" + prefix + "* | where ilike(m, " + quoted("%"+strings.ReplaceAll(word, "_", `\_`)+after) + ") | stats count()"
			params := []string{"without=script", "strategy=textPrefilter"}
			if reply := proxy.PPL(t, query, params...); reply.Get("datarows.0.0").Int() != int64(len(analysers)*len(documents)/len(words)) {
				t.Errorf("%s: %s", query, reply.Body)
			}
			if !wordQuery.MatchString(proxy.Explain(t, query, params...).Get("pplproxy.reads|@ugly").Raw) {
				t.Errorf("%s has no prefilter", query)
			}
		}
	}
}
