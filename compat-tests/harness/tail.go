package harness

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Tail is an open reply to follow=true.
type Tail struct {
	*bufio.Reader
	t testing.TB
	// patience ends the tail when it fires.
	patience *time.Timer
}

const tailPatience = 2 * time.Minute

// Follow starts a tail that lasts until the test ends.
func (e Endpoint) Follow(t testing.TB, query string, params ...string) Tail {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	body, _ := json.Marshal(map[string]string{"query": query})
	address := e.URL + "/_plugins/_ppl?" + strings.Join(append(params, "follow=true"), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for name, values := range e.Header {
		request.Header[name] = values
	}
	request.Header.Set("Content-Type", "application/json")
	client := e.Client
	if client == nil {
		client = http.DefaultClient
	}
	response, err := client.Do(request) //nolint:bodyclose // by the cleanup
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	tail := Tail{bufio.NewReader(response.Body), t, time.AfterFunc(tailPatience, cancel)}
	if response.StatusCode != http.StatusOK {
		all, _ := tail.ReadString(0)
		t.Fatalf("follow %s: %s", query, all)
	}
	return tail
}

// Row returns the next line of NDJSON.
func (t Tail) Row() gjson.Result {
	t.t.Helper()
	t.patience.Reset(tailPatience)
	defer t.patience.Stop()
	line, err := t.ReadString('\n')
	if err != nil || !gjson.Valid(line) {
		t.t.Fatalf("the tail gave %q: %v", line, err)
	}
	return gjson.Parse(line)
}

// Expect reads rows until the field n has had each number from first to last, in any order. Any other row is a failure.
func (t Tail) Expect(first, last int64) {
	t.t.Helper()
	var seen []int64
	for int64(len(seen)) <= last-first {
		row := t.Row()
		n := row.Get("n").Int()
		if !row.Get("n").Exists() || n < first || n > last || slices.Contains(seen, n) {
			t.t.Fatalf("after %d of the rows from %d to %d, the tail gave %s", len(seen), first, last, row.Raw)
		}
		seen = append(seen, n)
	}
}
