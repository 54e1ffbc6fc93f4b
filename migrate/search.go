package migrate

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/migrate/scatter"
)

// searchAcross answers one _search from several clusters.
func (x *exchange) searchAcross(shares []*share) error {
	body, whole := x.peekBody(rest.LongestBody)
	if !whole || (len(body) > 0 && !x.sendsJSON()) {
		return diag.New(diag.Unsupported, "a search of several clusters needs a body in JSON")
	}
	merged, err := x.scatter(shares, x.r.URL.Query(), body)
	if refusal, ok := errors.AsType[*rest.Reply](err); ok {
		x.relay(refusal, refusal.Body.Bytes())
	} else if err != nil {
		return err
	} else {
		text, _ := json.Marshal(merged) // it was read from JSON
		x.relay(rest.JSONReply(http.StatusOK, ""), text)
	}
	return nil
}

// addSpanning answers an item of _msearch from several clusters.
func (b *batch) addSpanning(it item, shares []*share, header gjson.Result, search string) {
	params := url.Values{}
	for _, name := range []string{"typed_keys", "rest_total_hits_as_int", "search_type"} {
		if given, ok := b.r.URL.Query()[name]; ok {
			params[name] = given
		}
	}
	for name, option := range header.ForEach {
		if name.Str != "index" && name.Str != "indices" {
			params.Set(name.Str, strings.Trim(strings.ReplaceAll(option.String(), `"`, ""), "[]"))
		}
	}
	merged, err := b.scatter(shares, params, []byte(search))
	if refusal, ok := errors.AsType[*rest.Reply](err); ok {
		it.refusal = refusal
	} else if err != nil {
		it.refusal = b.errorReply(err)
	} else {
		merged["status"] = http.StatusOK
		text, _ := json.Marshal(merged) // it was read from JSON
		it.merged = string(text)
	}
	b.items = append(b.items, it)
}

func (x *exchange) scatter(shares []*share, params url.Values, body []byte) (rest.Object, error) {
	return scatter.Search(params, body, func(params url.Values, body []byte) (answers []rest.Object, err error) {
		for _, reply := range x.askEach(shares, func(s *share) *http.Request {
			address := &url.URL{Path: "/" + s.expression() + "/_search", RawPath: "/" + url.PathEscape(s.expression()) + "/_search", RawQuery: params.Encode()}
			r := x.request(address, bytes.NewReader(body), int64(len(body)), false)
			r.Method = http.MethodPost
			r.Header.Set("Content-Type", "application/json")
			return r
		}) {
			var answer rest.Object
			if !reply.Decode(&answer) {
				return nil, reply
			}
			answers = append(answers, answer)
		}
		return answers, nil
	})
}
