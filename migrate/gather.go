package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/indexname"
	"pplproxy/internal/rest"
)

// The APIs whose replies from several clusters add up to one: with any method, and with one that reads.
var (
	addedUp = strings.Fields(`_count _refresh _flush _forcemerge _cache/clear _resolve/index _stats _segments _recovery _shard_stores
		_validate/query _data_stream/_stats`)
	addedUpIfRead = []string{"", "_mapping", "_mapping/field", "_settings", "_data_stream"}
)

// merge answers a request whose indices are on several clusters. Any failure is the whole answer.
func (x *exchange) merge(shares []*share) error {
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	switch {
	case x.API == "_search":
		return x.searchAcross(shares, body)
	case x.API == "_field_caps":
		return x.gatherFields(shares, body)
	case x.API == "_alias" && x.Reads():
		return x.gatherAliases(shares)
	case strings.HasPrefix(x.API, "_cat/"):
		return x.listAcross(shares)
	case !slices.Contains(addedUp, x.API) && (!x.Reads() || !slices.Contains(addedUpIfRead, x.API)):
		return errSpans(cmp.Or(x.Index, "*"), shares)
	}
	replies := x.askEach(shares, func(s *share) rest.Sub { return x.forMerging(x.pathFor(s), body) })
	if failure := firstFailure(replies); failure != nil {
		return failure
	}
	var merged any
	for i, reply := range replies {
		var part any
		if x.Method != http.MethodHead && !reply.Decode(&part) {
			return x.brokenReply(shares[i].cluster, errors.New("its reply is not JSON"))
		}
		merged = add("", merged, part)
	}
	return x.relayMerged(replies[0], merged)
}

func (x *exchange) relayMerged(like *rest.Reply, merged any) error {
	text, err := json.Marshal(merged)
	if err == nil {
		x.relay(like, text)
	}
	return err
}

// add unites objects and lists, and sums counts. name is the member that holds the two.
func add(name string, a, b any) any {
	switch b := b.(type) {
	case map[string]any:
		if a, ok := a.(map[string]any); ok {
			for key, member := range b {
				a[key] = add(key, a[key], member)
			}
			return a
		}
	case []any:
		if a, ok := a.([]any); ok {
			return append(a, b...)
		}
	case bool:
		if a, ok := a.(bool); ok && name == "valid" {
			return a && b
		} else if ok {
			return a || b
		}
	case json.Number:
		if a, ok := a.(json.Number); ok {
			return addNumbers(name, a, b)
		}
	}
	return b
}

func addNumbers(name string, a, b json.Number) json.Number {
	left, leftErr := a.Int64()
	right, rightErr := b.Int64()
	switch {
	case leftErr != nil || rightErr != nil:
		return b
	case strings.HasPrefix(name, "max"):
		return json.Number(strconv.FormatInt(max(left, right), 10))
	}
	return json.Number(strconv.FormatInt(left+right, 10))
}

// gatherAliases misses an alias only if every cluster does.
func (x *exchange) gatherAliases(shares []*share) error {
	replies := x.askEach(shares, func(s *share) rest.Sub {
		sub := x.forMerging(x.pathFor(s), nil)
		sub.Method = http.MethodGet
		return sub
	})
	merged, found := rest.Object{}, []string{}
	for _, reply := range replies {
		lacksAlias := reply.Status == http.StatusNotFound && reply.Get("error").Str != ""
		if reply.Status != http.StatusOK && !lacksAlias {
			return reply
		}
		for index, each := range gjson.ParseBytes(reply.Body.Bytes()).ForEach {
			if each.IsObject() {
				merged[index.Str] = json.RawMessage(each.Raw)
				found = append(found, textsOf(each.Get("aliases.@keys"))...)
			}
		}
	}
	missing := slices.DeleteFunc(strings.Split(x.ID, ","), func(name string) bool {
		return name == "" || name == "_all" || name[0] == '-' || indexname.IsPattern(name) || slices.Contains(found, name)
	})
	replies[0].Status = http.StatusOK
	if len(missing) > 0 {
		replies[0].Status = http.StatusNotFound
		merged["error"] = fmt.Sprintf("alias [%s] missing", strings.Join(missing, ","))
		merged["status"] = http.StatusNotFound
	}
	return x.relayMerged(replies[0], merged)
}
