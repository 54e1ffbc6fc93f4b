// Package capture is the stored form of reads: what shadowing writes, and what
// replay takes.
package capture

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/rest"
	"pplproxy/internal/sqltext"
	"pplproxy/internal/value"
)

// Read is a query in PPL or SQL, or another request that changes nothing. It has no place
// for a header, so none for credentials.
type Read struct {
	PPL       string `json:"ppl,omitempty"`
	FetchSize int    `json:"fetch_size,omitempty"`
	SQL       string `json:"sql,omitempty"`
	// Parameters and Filter are the JSON of those keys of a request in SQL.
	Parameters string `json:"parameters,omitempty"`
	Filter     string `json:"filter,omitempty"`
	Method     string `json:"method,omitempty"`
	Path       string `json:"path,omitempty"` // escaped
	Params     string `json:"params,omitempty"`
	Body       string `json:"body,omitempty"`
}

func (r Read) String() string {
	if r.PPL != "" {
		return r.PPL
	} else if r.SQL != "" {
		return strings.TrimSpace(r.SQL + "\n" + r.Parameters + " " + r.Filter)
	}
	return strings.TrimSpace(r.Method + " " + strings.TrimSuffix(r.Path+"?"+r.Params, "?") + "\n" + r.Body)
}

// API returns the name of the endpoint, such as _search.
func (r Read) API() string { return rest.ParseTarget(r.Method, r.Path).API }

// IsHarmless reports whether repeating the request changes nothing and leaves nothing open.
func (r Read) IsHarmless() bool {
	if r.PPL != "" {
		return true
	} else if r.SQL != "" {
		return sqltext.Changed(r.SQL) == "" && json.Valid([]byte(cmp.Or(r.Parameters, "[]"))) && json.Valid([]byte(cmp.Or(r.Filter, "{}")))
	}
	if params, err := url.ParseQuery(r.Params); err != nil || params.Has("scroll") || !strings.HasPrefix(r.Path, "/") || strings.ContainsAny(r.Path, "?#") {
		return false
	}
	switch r.API() {
	case "_search", "_count", "_msearch", "_mget":
		return r.Method == http.MethodGet || r.Method == http.MethodPost
	case "_doc", "_source":
		return r.Method == http.MethodGet
	}
	return false
}

// answerParams decide an answer. Others are not kept, since a cluster may be set
// up to take a token in a parameter of any name.
var answerParams = strings.Fields(`_source _source_excludes _source_includes allow_no_indices analyze_wildcard analyzer
	default_operator df docvalue_fields expand_wildcards explain filter_path from ignore_unavailable lenient min_score q
	realtime rest_total_hits_as_int routing search_pipeline search_type seq_no_primary_term size sort source source_content_type
	stored_fields suggest_field suggest_mode suggest_size suggest_text terminate_after track_scores track_total_hits typed_keys version`)

// ParamsOf returns those parameters of a request that a Read keeps.
func ParamsOf(params url.Values) string {
	kept := url.Values{}
	for name, values := range params {
		if slices.Contains(answerParams, name) {
			kept[name] = values
		}
	}
	return kept.Encode()
}

// Reply is what an endpoint made of a Read. Status is 0 if no reply came, and Body
// then says why.
type Reply struct {
	Status int
	Body   string
}

func (r Read) asSQLRequest() Read {
	body := `{"query":` + value.Quote(r.SQL)
	if r.Parameters != "" {
		body += `,"parameters":` + r.Parameters
	}
	if r.Filter != "" {
		body += `,"filter":` + r.Filter
	}
	return Read{Method: http.MethodPost, Path: "/_plugins/_sql", Body: body + "}"}
}

// Send makes the request as the context's caller, past any result cache.
func (r Read) Send(ctx context.Context, to http.RoundTripper) Reply {
	if r.PPL != "" {
		body := value.AppendQuoted([]byte(`{"query":`), r.PPL)
		if r.FetchSize > 0 {
			body = value.AppendJSON(append(body, `,"fetch_size":`...), value.OfLong(int64(r.FetchSize)))
		}
		r.Method, r.Path, r.Body = http.MethodPost, "/_plugins/_ppl", string(body)+"}"
	} else if r.SQL != "" {
		r = r.asSQLRequest()
	}
	request, err := http.NewRequestWithContext(ctx, cmp.Or(r.Method, http.MethodGet), r.Path+"?"+r.Params, strings.NewReader(r.Body))
	if err != nil {
		return Reply{Body: err.Error()}
	}
	for name, values := range cluster.CallerOf(ctx).Header {
		request.Header[name] = values
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Cache-Control", "no-cache")
	response, err := to.RoundTrip(request)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	var body bytes.Buffer
	if _, err := io.Copy(&body, response.Body); err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{Status: response.StatusCode, Body: body.String()}
}
