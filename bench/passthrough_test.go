package bench

import (
	"net/http"
	"testing"

	"pplproxy/compat-tests/harness"
)

func BenchmarkPassthrough(b *testing.B) {
	s := Setup(b)
	const documents = 5000
	logs := LogsIndex(s.Node.Prefix(b)+"bulk", documents)
	s.Node.Must(b, http.MethodPut, "/"+logs.Name, `{"settings": `+logs.Settings+`, "mappings": `+logs.Mapping+`}`)
	var bulk []byte
	for i := range documents {
		bulk = append(logs.Append(append(bulk, "{\"index\":{}}\n"...), i), '\n')
	}
	body := string(bulk)
	side := func(name string, to harness.Endpoint) Side {
		return Side{Name: name, Run: func() Answer {
			reply := to.Must(b, http.MethodPost, "/"+logs.Name+"/_bulk", body)
			return func() []string { return []string{Row(reply.Get("items.#"))} }
		}}
	}
	s.Compare("passthrough of a bulk of 5,000 documents", 21, side("pplproxy", s.Proxy.Endpoint), side("direct", s.Node)).Faster("direct", 0.9)
}
