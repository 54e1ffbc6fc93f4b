package migrate

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pplproxy/internal/rest"
)

// isMergeable reports whether the replies of several clusters add up to one.
func (x *exchange) isMergeable() bool {
	first, _, _ := strings.Cut(x.api, "/")
	return slices.Contains([]string{"_count", "_refresh", "_flush", "_field_caps", "_resolve", "_stats"}, first) ||
		(x.r.Method == http.MethodGet && slices.Contains([]string{"", "_mapping", "_settings", "_alias", "_aliases"}, first))
}

// gather asks each cluster about its share. Any failure is the whole answer.
func (x *exchange) gather(shares []*share) error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	replies := x.askEach(shares, func(s *share) *http.Request {
		return x.request(x.urlFor(s), bytes.NewReader(body), int64(len(body)), false)
	})
	var merged any
	for _, answer := range replies {
		var part any
		if !answer.Decode(&part) {
			x.relay(answer, answer.Body.Bytes())
			return nil
		}
		merged = add(merged, part)
	}
	text, err := json.Marshal(merged)
	if err == nil {
		x.relay(replies[0], text)
	}
	return err
}

func (x *exchange) askEach(shares []*share, request func(*share) *http.Request) []*rest.Reply {
	replies := make([]*rest.Reply, len(shares))
	var asking sync.WaitGroup
	for i, s := range shares {
		asking.Go(func() { replies[i] = x.send(s.cluster, request(s)) })
	}
	asking.Wait()
	return replies
}

// add unites objects and lists, sums counts, and keeps a flag only if both have it.
func add(a, b any) any {
	switch b := b.(type) {
	case map[string]any:
		if a, ok := a.(map[string]any); ok {
			for key, member := range b {
				a[key] = add(a[key], member)
			}
			return a
		}
	case []any:
		if a, ok := a.([]any); ok {
			return append(a, b...)
		}
	case bool:
		if a, ok := a.(bool); ok {
			return a && b
		}
	case json.Number:
		if a, ok := a.(json.Number); ok {
			left, _ := a.Int64()
			right, _ := b.Int64()
			return json.Number(strconv.FormatInt(left+right, 10))
		}
	}
	return b
}
