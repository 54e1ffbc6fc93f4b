package migrate

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/migrate/scatter"
)

// searchAcross answers one _search from several clusters.
func (x *exchange) searchAcross(shares []*share, body []byte) error {
	if len(body) > 0 && !x.sendsJSON() {
		return diag.New(diag.Unsupported, "a search of several clusters needs a body in JSON")
	}
	merged, err := x.scatter(shares, rest.Unshaped(x.r), body)
	if err == nil {
		x.relay(rest.JSONReply(http.StatusOK, ""), []byte(merged))
	}
	return err
}

// entryAcross answers an item of _msearch from several clusters.
func (x *exchange) entryAcross(shares []*share, header gjson.Result, search []byte) (string, error) {
	params := url.Values{}
	for _, name := range []string{"typed_keys", "rest_total_hits_as_int", "search_type"} {
		if given, ok := x.r.URL.Query()[name]; ok {
			params[name] = given
		}
	}
	for name, option := range header.ForEach {
		if name.Str != "index" && name.Str != "indices" {
			params.Set(name.Str, expressionOf(option))
		}
	}
	merged, err := x.scatter(shares, params, search)
	return strings.TrimSuffix(merged, "}") + `,"status":200}`, err
}

func (x *exchange) scatter(shares []*share, params url.Values, body []byte) (string, error) {
	if params.Get("search_pipeline") != "_none" {
		if err := x.checkNoSearchPipeline(shares); err != nil {
			return "", err
		}
	}
	return scatter.Search(params, body, func(api string, params url.Values, body string) (answers []gjson.Result, err error) {
		replies := x.askEach(shares, func(s *share) rest.Sub {
			return rest.Sub{Method: http.MethodPost, Path: cluster.Path(s.expression(), api), Query: params, Body: strings.NewReader(body)}
		})
		if failure := firstFailure(replies); failure != nil {
			return nil, failure
		}
		for _, reply := range replies {
			answers = append(answers, gjson.ParseBytes(reply.Body.Bytes()))
		}
		return answers, nil
	})
}

// checkNoSearchPipeline refuses a search whose parts a default pipeline would each rewrite alone.
func (x *exchange) checkNoSearchPipeline(shares []*share) error {
	const setting = "index.search.default_pipeline"
	var checks errgroup.Group
	for _, s := range shares {
		checks.Go(func() error {
			settings, err := x.definition(s.cluster, s.expression(), "_settings", setting)
			if cluster.IsDenied(err) { // the proxy has no identity there, so these are routes of the file
				return nil
			}
			for _, index := range gjson.Parse(settings).ForEach {
				if namesPipeline(index.Get("settings." + setting).Str) {
					return diag.New(diag.Unsupported, "this search spans clusters, and a default search pipeline cannot be merged exactly").
						Hint("name the indices of one cluster, or send search_pipeline=_none")
				}
			}
			return err
		})
	}
	return checks.Wait()
}
