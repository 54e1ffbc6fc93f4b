package proxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
	"pplproxy/pushdown"
)

// pplRequest is a query with all that decides how it is answered.
type pplRequest struct {
	engine.Request
	body         []byte // decompressed, for forwarding
	id           string // the caller's own, by which it finds the task
	format, mode string
	explain      bool
	export       bool
	sanitize     bool
	job          *jobRequest // nil for none
	// pageSize is SQL's fetch_size.
	pageSize int
}

var (
	resultFormats  = []string{"jdbc", "csv", "raw", "viz", "ndjson"}
	explainFormats = []string{"json", "yaml", "json_tree"}
	explainModes   = []string{"standard", "simple", "extended", "cost"}
	unmappedModes  = []string{"auto", "load", "null", "error"}
)

// readBody returns a small request body, decompressed and without a byte-order mark.
func (s *Server) readBody(r *http.Request) ([]byte, error) {
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	reader, err := rest.Decompress(encoding, r.Body)
	if errors.Is(err, rest.ErrUnknownEncoding) {
		return nil, diag.New(diag.Unsupported, "Content-Encoding %q is not supported", encoding).Hint("use gzip, or none")
	}
	var body []byte
	if err == nil {
		body, err = io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(reader), s.Limits.Body))
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, diag.New(diag.TooLarge, "the request body is larger than %d bytes", tooLarge.Limit).Hint("send less, or raise limits.request_size")
	}
	if err != nil {
		return nil, diag.New(diag.Syntax, "the request body cannot be read: %v", err)
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

// queryOf returns the text in a body like {"query": "..."}.
func queryOf(body []byte) (string, error) {
	const example = `send JSON like {"query": "source=logs | head"}, or for SQL {"query": "SELECT * FROM logs"}`
	// People paste queries of several lines into the string, and the plugin takes that.
	flat := bytes.Map(func(r rune) rune { return max(r, ' ') }, body)
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(flat, &fields); err != nil {
		return "", diag.New(diag.Syntax, "the request body is not a JSON object: %v", err).Hint(example)
	}
	raw := gjson.GetBytes(body, "query").Raw
	var text string
	if !strings.HasPrefix(raw, `"`) || json.Unmarshal([]byte(controlEscapes.Replace(raw)), &text) != nil {
		return "", diag.New(diag.Syntax, `the request body has no "query" string`).Hint(example)
	}
	return text, nil
}

var controlEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)

func (s *Server) readPPLRequest(r *http.Request) (request pplRequest, err error) {
	if request.body, err = s.readBody(r); err != nil {
		return request, err
	}
	if request.SQL = isSQLRoute(r); request.SQL && !s.isOwnSQL(request.body) {
		return request, nil
	}
	return s.withOptions(r, request)
}

// withOptions adds to a request what its body and its URL say.
func (s *Server) withOptions(r *http.Request, request pplRequest) (_ pplRequest, err error) {
	if request.Text, err = queryOf(request.body); err != nil {
		return request, err
	}
	if int64(len(request.Text)) > s.Limits.QueryLength {
		return request, diag.New(diag.TooLarge, "the query is longer than %d bytes", s.Limits.QueryLength).
			Hint("shorten it, or raise limits.query_length")
	}
	body, params := gjson.ParseBytes(request.body), &parameters{Values: r.URL.Query()}
	request.id = body.Get("queryId").String()
	request.explain = strings.Contains(r.URL.Path, "/_explain")
	request.format = params.oneOf("format", slices.Concat(resultFormats, explainFormats, explainModes))
	if request.Follows = params.flag("follow", false); request.Follows && !params.Has("format") {
		request.format = "ndjson"
	}
	request.mode = params.oneOf("mode", explainModes)
	request.export, request.sanitize = params.flag("export", false), params.flag("sanitize", true)
	request.NoPushdown, request.Force = !params.flag("pushdown", true), pushdown.Feature(params.Get("strategy"))
	request.UnmappedFields = params.oneOf("unmapped_fields", unmappedModes)
	if params.Has("source_check") {
		request.SourceCheck = params.oneOf("source_check", engine.SourceChecks)
	}
	request.Without = pushdown.Features{}
	for name := range strings.FieldsSeq(strings.ReplaceAll(params.Get("without"), ",", " ")) {
		request.Without[pushdown.Feature(name)] = true
	}
	request.FetchSize = params.count("fetch_size", cmp.Or(body.Get("fetch_size").String(), params.Get("fetch_size")))
	request.Profile = request.format == "jdbc" && (body.Get("profile").Bool() || body.Get("analyze").Bool())
	if request.Highlight, err = highlightSection(body.Get("highlight")); err != nil {
		return request, err
	}
	request.IncludeMetadata = params.flag("include_metadata", body.Get("include_metadata").Bool())
	request.DiffShares = params.flag("diff_shares", false)
	request.job = params.job(body)
	request.Cache = cacheControl(r.Header)
	if request.Profile {
		request.Cache.NoCache, request.Cache.NoStore = true, true
	}
	if zone := body.Get("time_zone"); zone.Type != gjson.Null || params.Has("time_zone") {
		request.TimeZone = cmp.Or(zone.String(), params.Get("time_zone"))
	}
	for name, streams := range map[string]bool{"export": request.export, "follow": request.Follows} {
		if streams && !slices.Contains([]string{"csv", "raw", "ndjson"}, request.format) {
			return request, diag.New(diag.Semantic, "%s=true needs format=csv, raw or ndjson", name)
		}
	}
	if request.SQL && params.err == nil {
		params.err = request.readSQLKeys(body)
	}
	return request, params.err
}

// parameters reads a URL's query, and keeps the first error.
type parameters struct {
	url.Values
	err error
}

// oneOf returns the first choice if the parameter is absent.
func (p *parameters) oneOf(name string, choices []string) string {
	chosen := cmp.Or(strings.ToLower(p.Get(name)), choices[0])
	if !slices.Contains(choices, chosen) && p.err == nil {
		p.err = diag.New(diag.Semantic, "%s must be one of %s, not %q", name, strings.Join(choices, ", "), p.Get(name)).
			Suggest(chosen, choices)
	}
	return chosen
}

// flag takes a bare ?name as true, as a cluster does.
func (p *parameters) flag(name string, absent bool) bool {
	if !p.Has(name) {
		return absent
	}
	return p.oneOf(name, []string{"true", "false"}) == "true"
}

func flagOf(r *http.Request, name string) bool {
	return (&parameters{Values: r.URL.Query()}).flag(name, false)
}

func (p *parameters) count(name, text string) int {
	n, err := strconv.ParseInt(cmp.Or(text, "0"), 10, 32)
	if err != nil && p.err == nil {
		p.err = diag.New(diag.Semantic, "%s must be a whole number, not %q", name, text)
	}
	return int(n)
}

func cacheControl(header http.Header) (control engine.CacheControl) {
	for directive := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Cache-Control"), ",")), ",") {
		name, argument, _ := strings.Cut(strings.TrimSpace(directive), "=")
		seconds, err := strconv.ParseUint(strings.Trim(argument, `"`), 10, 31)
		age := time.Duration(seconds) * time.Second
		switch {
		case name == "no-cache":
			control.NoCache = true
		case name == "no-store":
			control.NoStore = true
		case name == "max-stale" && err == nil:
			control.MaxStale = &age
		case name == "max-stale" && argument == "":
			control.MaxStale = new(time.Duration(math.MaxInt64))
		}
	}
	return control
}
