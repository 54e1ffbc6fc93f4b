package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pplproxy/translate/syntax"
)

func TestEveryCommandHasHelp(t *testing.T) {
	for _, keyword := range syntax.Keywords() {
		help := commandHelp(keyword, 80)
		if help != forwardedHelp && (!strings.Contains(help, keyword) || strings.Contains(help, "```") || strings.Contains(help, ".md")) {
			t.Errorf("help %s gives:\n%s", keyword, help)
		}
	}
}

func TestHelp(t *testing.T) {
	for name, want := range map[string]string{
		"head": "    head [COUNT] [from OFFSET]\n", "table": "    fields [+|-] FIELD", "union": "union [maxout=N]", "source": "source=index",
		"spath": "spath input=FIELD", "len": "length(string)", "stdev": "stats stddev_samp(number)", "replace": "replace(string,",
		"tail": "`@timestamp`, so `tail`", "dedupe": `Did you mean "dedup"?`, "zzzzzz": "Commands: ad, ",
	} {
		if got := helpOn(name, 80); !strings.Contains(got, want) {
			t.Errorf("help %s lacks %q:\n%s", name, want, got)
		}
	}
}

func TestWhyUnreachable(t *testing.T) {
	for status, want := range map[int]string{200: "", 400: "", 401: "", 503: "its cluster does not answer", 0: "pplproxy serve"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		client := &Client{URL: server.URL, Header: http.Header{}, HTTP: server.Client()}
		if status == 0 {
			client.URL = "http://127.0.0.1:0" // where nothing can listen
		}
		err := client.whyUnreachable(t.Context())
		server.Close()
		if (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("status %d gives %v, want %q", status, err, want)
		}
	}
}
