// Package cli is `pplproxy query`: a client of the PPL and SQL endpoints, for terminals and
// for pipes. Start reading at session.go.
package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
)

// Client sends requests to a proxy.
type Client struct {
	URL    string
	Header http.Header
	HTTP   *http.Client
	// TimeZone is empty for UTC.
	TimeZone string
}

// refusal is an answer with an error status.
type refusal struct {
	status                   int
	code, reason, suggestion string
	line, column             int // zero if the error has no place
}

func (r *refusal) Error() string { return r.reason }

func (r *refusal) mayPass() bool {
	return r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests
}

func refusalOf(status int, body string) *refusal {
	described := gjson.Get(body, "error")
	r := &refusal{
		status: status, code: described.Get("code").Str, suggestion: described.Get("suggestion").Str,
		line: int(described.Get("position.line").Int()), column: int(described.Get("position.column").Int()),
		reason: cmp.Or(described.Get("reason").Str, described.Str, fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))),
	}
	switch {
	case status == http.StatusUnauthorized:
		r.suggestion = "give --user NAME, with the password in PPLPROXY_PASSWORD"
	case strings.HasPrefix(r.reason, "no handler found"):
		r.suggestion = "--url names a cluster without PPL; give it the proxy's address"
	case r.reason == "Invalid Query": // the plugin's own wording
		r.reason = cmp.Or(described.Get("details").Str, r.reason)
	}
	return r
}

// post returns a successful response, whose body the caller closes.
func (c *Client) post(ctx context.Context, route, query string, params url.Values) (*http.Response, error) {
	return c.send(ctx, http.MethodPost, route+"?"+params.Encode(), c.bodyOf(query))
}

func (c *Client) bodyOf(query string) map[string]any {
	members := map[string]any{"query": query}
	if c.TimeZone != "" {
		members["time_zone"] = c.TimeZone
	}
	return members
}

// Call sends body, unless it is nil, to any route of the proxy, and decodes the answer.
func (c *Client) Call(ctx context.Context, method, route string, body, answer any) error {
	response, err := c.send(ctx, method, route, body)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	return json.NewDecoder(response.Body).Decode(answer)
}

func (c *Client) send(ctx context.Context, method, route string, members any) (*http.Response, error) {
	var body []byte
	if members != nil {
		body, _ = json.Marshal(members) // strings and numbers always marshal
	}
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(c.URL, "/")+route, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from the proxy (is `pplproxy serve` running, and --url right?): %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	text, _ := readAll(response) // the status is enough
	return nil, refusalOf(response.StatusCode, text)
}

func readAll(response *http.Response) (string, error) {
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

// column returns one column of a query's answer, and nothing if it fails.
func (c *Client) column(ctx context.Context, route, query string, i int) []string {
	response, err := c.post(ctx, route, query, nil)
	if err != nil {
		return nil
	}
	body, _ := readAll(response)
	var cells []string
	for _, row := range gjson.Get(body, "datarows").ForEach {
		cells = append(cells, row.Get(fmt.Sprint(i)).Str)
	}
	return cells
}
