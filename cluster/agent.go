package cluster

import "net/http"

// agentHeader carries a request's User-Agent past opensearch-go, which overwrites it.
const agentHeader = "X-Pplproxy-User-Agent"

func stashAgent(r *http.Request) *http.Request {
	delete(r.Header, agentHeader)
	if agent, ok := r.Header["User-Agent"]; ok {
		r.Header[agentHeader] = agent
	}
	return r
}

// agentRestorer undoes stashAgent, below the client library.
type agentRestorer struct{ http.RoundTripper }

func (t agentRestorer) RoundTrip(r *http.Request) (*http.Response, error) {
	if agent, ok := r.Header[agentHeader]; ok {
		r.Header["User-Agent"] = agent
		delete(r.Header, agentHeader)
	}
	return t.RoundTripper.RoundTrip(r)
}
