package migrate

import (
	"net/http"
	"regexp"
)

var vendorType = regexp.MustCompile(`(?i)vnd\.elasticsearch\+|\s*;\s*compatible-with="?\d+"?`)

// AsElasticsearch lets Elasticsearch's clients use OpenSearch. It names the product
// that they insist on, and gives their media types the usual names.
func AsElasticsearch(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, name := range []string{"Accept", "Content-Type"} {
			for i, mediaType := range r.Header[name] {
				r.Header[name][i] = vendorType.ReplaceAllString(mediaType, "")
			}
		}
		w.Header().Set(productHeader, "Elasticsearch")
		next.ServeHTTP(productWriter{w}, r)
	})
}

const productHeader = "X-Elastic-Product"

// productWriter keeps the header single where a real Elasticsearch has sent it too.
type productWriter struct{ http.ResponseWriter }

func (p productWriter) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p productWriter) WriteHeader(status int) {
	p.Header().Set(productHeader, "Elasticsearch")
	p.ResponseWriter.WriteHeader(status)
}
