package sample

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const bulkSize = 5_000

// Index is an index to create and fill.
type Index struct {
	Name     string
	Settings string // a JSON object
	Mapping  string
	Count    int
	Append   func(out []byte, i int) []byte
}

// Demo returns the indices logs and hosts, after a prefix: count logs of the last day.
func Demo(prefix string, count int) []Index {
	const settings = `{"number_of_shards": 2, "number_of_replicas": 0}`
	logs := Logs{Count: count, Start: time.Now().Add(-24 * time.Hour), Period: 24 * time.Hour, Incident: true}
	return []Index{
		{Name: prefix + "logs", Settings: settings, Mapping: LogsMapping, Count: count, Append: logs.Append},
		{Name: prefix + "hosts", Settings: settings, Mapping: HostsMapping, Count: Hosts, Append: AppendHost},
	}
}

// Load creates the index on the node at url, where it must not exist yet.
func (x Index) Load(url string) error {
	url += "/" + x.Name
	if err := send(http.MethodPut, url, fmt.Appendf(nil, `{"settings": %s, "mappings": %s}`, x.Settings, x.Mapping)); err != nil {
		return err
	}
	var writers errgroup.Group
	writers.SetLimit(2)
	for from := 0; from < x.Count; from += bulkSize {
		writers.Go(func() error {
			var bulk []byte
			for i := from; i < min(from+bulkSize, x.Count); i++ {
				bulk = append(x.Append(append(bulk, "{\"index\":{}}\n"...), i), '\n')
			}
			return send(http.MethodPost, url+"/_bulk?filter_path=errors,items.*.error", bulk)
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	return send(http.MethodPost, url+"/_refresh", nil)
}

func send(method, url string, body []byte) error {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err == nil && (response.StatusCode != http.StatusOK || gjson.GetBytes(reply, "errors").Bool()) {
		err = fmt.Errorf("%s %s: HTTP %d: %.500s", method, url, response.StatusCode, reply)
	}
	return err
}
