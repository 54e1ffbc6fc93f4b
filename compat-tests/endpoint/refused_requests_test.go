package endpoint

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"pplproxy/compat-tests/harness"
)

func TestOverlongHeadersHarmNoOtherRequest(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	proxy.Client = &http.Client{Timeout: time.Minute}
	long, overlong := proxy.With("Cookie", strings.Repeat("a", 6_000)), proxy.With("Cookie", strings.Repeat("a", 20_000))
	for _, method := range []string{"GET", "HEAD", "POST"} {
		equal(t, method, overlong.Do(t, method, "/"+f.index+"/_count", nil).Status, http.StatusBadRequest)
		proxy.Must(t, "PUT", "/"+f.index+"/_doc/9", `{"id": 9}`)
		long.Must(t, "GET", "/"+f.index+"/_count", nil)
	}
	refused(t, overlong.PPL(t, f.query("")), http.StatusBadRequest, "header is larger")
	equal(t, "the next query", proxy.PPL(t, f.query("| where id = 2 | fields host")).Get("datarows").Raw, `[["b"]]`)
}

func TestLongHeadersKeepTheirConnection(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		return r.URL.Path == "/closes" && answer(w, 200, fmt.Sprint(r.Close))
	}), "").With("Cookie", strings.Repeat("a", 6_000))
	equal(t, "the first of that size", proxy.Must(t, "GET", "/closes", nil).Body, "true")
	equal(t, "the second", proxy.Must(t, "GET", "/closes", nil).Body, "false")
}

// sendAll writes a request as it is given, and only then reads, as Python's http.client does.
func sendAll(t *testing.T, to harness.Endpoint, line string, length int, body io.Reader) (int, string) {
	t.Helper()
	connection, err := net.Dial("tcp", strings.TrimPrefix(to.URL, "http://"))
	check(t, err)
	defer func() { _ = connection.Close() }()
	head := fmt.Sprintf("%s HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n", line, length)
	_, err = io.Copy(connection, io.MultiReader(strings.NewReader(head), body))
	check(t, err)
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	check(t, err)
	text, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, string(text)
}

func TestPassthroughKeepsEscapesBesideUnescapedCharacters(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	for _, odd := range []string{"|", "<", ">", "{", "^", "`"} {
		path := "/" + f.index + "/_doc/a%2Fb" + odd
		status, _ := sendAll(t, proxy, "PUT "+path, 2, strings.NewReader("{}"))
		equal(t, "write "+path, status, http.StatusCreated)
		_, stored := sendAll(t, f.node, "GET "+path, 0, http.NoBody)
		contains(t, path, stored, `"_id":"a/b`+odd+`"`)
		contains(t, path, stored, `"found":true`)
	}
}

func TestAnOversizedBodyGetsIts413(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.node.URL, "")
	body := strings.Repeat(" ", 101<<20) // a node takes 100 MB
	for _, path := range []string{"/" + f.index + "/_bulk", ppl} {
		status, _ := sendAll(t, proxy, "POST "+path, len(body), strings.NewReader(body))
		equal(t, path, status, http.StatusRequestEntityTooLarge)
	}
}
