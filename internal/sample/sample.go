// Package sample generates seeded service logs, for the demo, the examples in the
// docs and the benchmark.
package sample

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// The numbers of distinct services and hosts. A hundred hosts share a rack.
const (
	Services = 100
	Hosts    = 10_000
)

// LogsMapping is the mapping of a logs index. body is JSON in a string, and the
// members of extra are only in _source.
const LogsMapping = `{"properties": {
	"@timestamp": {"type": "date"}, "id": {"type": "long"}, "level": {"type": "keyword"},
	"service": {"type": "keyword"}, "host": {"type": "keyword"}, "session": {"type": "keyword"},
	"status": {"type": "integer"}, "bytes": {"type": "long"}, "took": {"type": "double"},
	"client_ip": {"type": "ip"}, "tags": {"type": "keyword"}, "message": {"type": "text"},
	"body": {"type": "text"}, "extra": {"type": "object", "dynamic": false}}}`

// HostsMapping is the mapping of the hosts index.
const HostsMapping = `{"properties": {
	"host": {"type": "keyword"}, "rack": {"type": "keyword"}, "region": {"type": "keyword"},
	"cores": {"type": "integer"}, "parent": {"type": "keyword"}}}`

// Logs describes a run of log documents, evenly spaced in time.
type Logs struct {
	Count  int
	Start  time.Time
	Period time.Duration
	Seed   uint64
	// Incident has one service fail often in the last fifth of the period.
	Incident bool
}

// Sessions is the number of distinct sessions, if there are that many documents.
const Sessions = 300_000

// Users is the number of distinct body user.id values, u0 to u4999, so that one
// matches 0.02% of the documents.
const Users = 5_000

var (
	levels   = []string{"info", "info", "info", "info", "info", "info", "debug", "debug", "warn", "error"}
	statuses = []int{200, 200, 200, 200, 200, 200, 200, 200, 201, 204, 301, 304, 400, 401, 404, 404, 429, 500, 502, 503}
	methods  = []string{"GET", "GET", "GET", "POST", "PUT", "DELETE"}
	regions  = []string{"eu-north", "eu-west", "us-east", "us-west", "ap-south"}
	tags     = []string{"canary", "batch", "mobile", "web", "partner"}
	plans    = []string{"free", "team", "business"}
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

// Append appends document i, of about 550 bytes. It depends on l and i alone.
// extra.order is o<i/10>, so it matches ten documents whatever the count.
func (l Logs) Append(out []byte, i int) []byte {
	r := rand.New(rand.NewPCG(l.Seed, uint64(i)*0x9e3779b97f4a7c15))
	at := l.Start.Add(l.Period / time.Duration(l.Count) * time.Duration(i))
	status, tag := pick(r, statuses), r.IntN(len(tags))
	// A prime stride visits every session before any comes again.
	session := i * 7919 % Sessions
	if i >= Sessions {
		session = r.IntN(Sessions)
	}
	isFailing := l.Incident && i > l.Count*4/5 && i%3 == 0
	if isFailing {
		status = 503
	}
	body := fmt.Sprintf(`{"user":{"id":"u%d","plan":"%s"},"http":{"method":"%s","path":"/v1/%s/%d","status":%d},"trace":"%016x"}`,
		r.IntN(Users), pick(r, plans), pick(r, methods), pick(r, nouns), r.IntN(100_000), status, r.Uint64())
	level, service := pick(r, levels), r.IntN(Services)
	if isFailing {
		level, service = "error", 7
	}
	return fmt.Appendf(out, `{"@timestamp":"%s","id":%d,"level":"%s","service":"svc-%02d","host":"%s","session":"s%06d",`+
		`"status":%d,"bytes":%d,"took":%.2f,"client_ip":"%s","tags":["%s","%s"],"message":%s,"body":%s,`+
		`"extra":{"zone":"zone-%d","attempt":%d,"order":"o%d","tenant":"t%d"}}`,
		at.UTC().Format("2006-01-02T15:04:05.000Z"), i, level, service, hostName(r.IntN(Hosts)), session,
		status, 200+r.IntN(50_000), r.ExpFloat64()*80, address(r), tags[tag], tags[(tag+1+r.IntN(len(tags)-1))%len(tags)],
		strconv.Quote(message(r)), strconv.Quote(body), r.IntN(20), 1+r.IntN(5), i/10, r.IntN(1000))
}

// AppendHost appends document i of the hosts index. A host's parent has a tenth
// of its number.
func AppendHost(out []byte, i int) []byte {
	out = fmt.Appendf(out, `{"host":"%s","rack":"rack-%02d","region":"%s","cores":%d`,
		hostName(i), i/100, regions[i/100%len(regions)], 4<<(i%5))
	if i > 0 {
		out = fmt.Appendf(out, `,"parent":"%s"`, hostName(i/10))
	}
	return append(out, '}')
}

func hostName(i int) string { return fmt.Sprintf("host-%04d", i) }

func address(r *rand.Rand) string {
	return fmt.Sprintf("10.%d.%d.%d", r.IntN(4), r.IntN(256), 1+r.IntN(254))
}
