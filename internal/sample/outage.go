package sample

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// Outage is a week of logs from a ride-booking platform, of about 900 bytes each. Every request leaves four
// lines under one trace id. In the last two days, build 8.2.0 of the app "fares" loses its leases on ledger-store.
type Outage struct {
	Count int
	Start time.Time
	Seed  uint64
}

const (
	// OutageDays is the length of an Outage's logs.
	OutageDays = 7
	// OutageBooking is in the payload of one line, and OutageTrace is the trace of that line.
	OutageBooking, OutageTrace = "bk-55501937246", "9d1c07e2aa5b4c38b6f0417e53d2c981"

	linesPerRequest = 4
)

// OutageMapping maps every field of an Outage. message and payload, which holds JSON, are text without a keyword.
const OutageMapping = `{"properties": {"@timestamp": {"type": "date"}, "level": {"type": "keyword"}, "component": {"type": "keyword"},
	"trace": {"type": "keyword"}, "span": {"type": "keyword"}, "message": {"type": "text"}, "payload": {"type": "text"},
	"app": {"properties": {"name": {"type": "keyword"}, "build": {"type": "keyword"}, "team": {"type": "keyword"}}},
	"task": {"properties": {"name": {"type": "keyword"}, "id": {"type": "keyword"}, "image": {"type": "keyword"}}},
	"host": {"properties": {"name": {"type": "keyword"}, "rack": {"type": "keyword"},
		"site": {"type": "keyword"}, "os": {"type": "keyword"}}}}}`

var (
	outageApps      = []string{"dispatch", "fares", "maps", "riders", "drivers", "eta", "wallet", "promos", "ratings", "receipts", "support"}
	outageResources = []string{"bookings", "quotes", "routes", "vehicles", "profiles", "invoices", "coupons", "zones", "shifts"}
	outageVerbs     = []string{"GET", "GET", "GET", "GET", "POST", "POST", "PATCH", "DELETE"}
	outageCities    = []string{
		"Lisbon", "Nairobi", "Osaka", "Kraków", "Lima", "Perth", "Austin", "Izmir", "Pune", "São Paulo", "Oslo", "Accra",
	}
	outageStores  = []string{"geo-index:7700", "session-kv:6380", "ledger-store:26257"}
	outageClients = []string{
		"RideApp/7.41 (Android 15; Pixel 9)", "RideApp/7.40 (iOS 18.2; iPhone16,1)", "DriverApp/3.9 (Android 14)", "partner-sdk/1.8",
	}
)

// Indices returns an index for each day, whose names start with prefix.
func (o Outage) Indices(prefix, settings string) []Index {
	indices := make([]Index, OutageDays)
	for day := range indices {
		first := (day*o.Count + OutageDays - 1) / OutageDays
		end := ((day+1)*o.Count + OutageDays - 1) / OutageDays
		indices[day] = Index{
			Name: prefix + o.Start.AddDate(0, 0, day).Format("2006.01.02"), Settings: settings, Mapping: OutageMapping, Count: end - first,
			Append: func(out []byte, i int) []byte { return o.Append(out, first+i) },
		}
	}
	return indices
}

// rideRequest is what the lines of one request share.
type rideRequest struct {
	app, build, verb, resource, trace, booking string
	task, rider, millis, status                int
	lostStore                                  string // where a lease expired, if one did
	crashed, planted                           bool
}

func (o Outage) random(stream, n int) *rand.Rand {
	return rand.New(rand.NewPCG(o.Seed+uint64(stream)<<32, uint64(n+1)*0x9e3779b97f4a7c15))
}

func (o Outage) request(n int) rideRequest {
	r := o.random(1, n)
	app := int(float64(len(outageApps)) * math.Pow(r.Float64(), 1.5))
	q := rideRequest{
		app: outageApps[app], build: fmt.Sprintf("%d.1.%d", 7+app, app%4), task: app*10 + r.IntN(10),
		verb: outageVerbs[r.IntN(len(outageVerbs))], resource: outageResources[r.IntN(1+r.IntN(len(outageResources)))],
		trace: fmt.Sprintf("%016x%016x", r.Uint64(), r.Uint64()), booking: fmt.Sprint("bk-", 10_000_000_000+r.Int64N(40_000_000_000)),
		rider: int(30_000 * r.Float64() * r.Float64()), millis: 2 + int(math.Exp(3.4+r.NormFloat64())), status: 200,
		planted: n == o.Count/linesPerRequest*13/14,
	}
	faulty := q.app == "fares" && n*linesPerRequest >= o.Count*5/OutageDays && q.task%2 == 0
	if faulty {
		q.build = "8.2.0"
	}
	switch chance := r.Float64(); {
	case q.planted || (faulty && chance < 0.36):
		q.lostStore = "ledger-store:26257"
	case chance < 0.002:
		q.lostStore = outageStores[r.IntN(len(outageStores))]
	case chance > 0.993:
		q.crashed = true
		q.status = 500
	case chance > 0.96:
		q.status = 409
	}
	if q.lostStore != "" {
		q.status = 503
		q.millis = 2500 + r.IntN(900)
	}
	if q.planted {
		q.trace = OutageTrace
	}
	return q
}

// line returns the level, the component and the text of one of a request's lines.
func (q rideRequest) line(step int, r *rand.Rand) (level, component, message string) {
	switch {
	case step == 0:
		return "DEBUG", "store.client", fmt.Sprintf("fetched %d %s from partition %d in %dms, %d of 32 connections busy",
			r.IntN(120), q.resource, r.IntN(48), 1+r.IntN(min(q.millis, 150)), r.IntN(33))
	case step == 1 && q.lostStore != "":
		return "ERROR", "store.lease", fmt.Sprintf("write to %s aborted: lease expired after %dms, retry %d of 4",
			q.lostStore, q.millis-r.IntN(20), 1+r.IntN(4))
	case step == 1 && q.crashed:
		message = fmt.Sprintf("uncaught kotlin.NoSuchElementException: no driver holds %s", q.booking)
		for _, class := range []string{"Matcher", "BookingFlow", "Endpoint"} {
			message += fmt.Sprintf("\n\tat io.ride.%s.%s.run(%[2]s.kt:%d)", q.app, class, 12+r.IntN(300))
		}
		return "ERROR", "runtime", message
	case step == 1 && r.IntN(20) == 0:
		return "WARN", "throttle", fmt.Sprintf("rider r%d is near the limit of %d calls a minute on %s", q.rider, 60*(1+r.IntN(5)), q.resource)
	case step == 1:
		return "INFO", "events", fmt.Sprintf("published %s.%s to topic rides-%d at offset %d with key %08x",
			q.resource, []string{"viewed", "changed", "closed"}[r.IntN(3)], r.IntN(12), r.IntN(90_000_000), r.Uint32())
	case step == 2:
		return "INFO", "handler", fmt.Sprintf("handled verb=%s resource=%s code=%d elapsed=%dms rider=r%d size=%d",
			q.verb, q.resource, q.status, q.millis, q.rider, r.IntN(25_000))
	}
	return "INFO", "access", fmt.Sprintf(`%d.%d.%d.%d "%s /v3/%s/%d HTTP/2.0" %d %d %.3f via %s "%s"`,
		23+q.rider%180, q.rider%253, q.rider%199, 2+q.rider%247, q.verb, q.resource, r.IntN(900_000), q.status, r.IntN(25_000),
		float64(q.millis+1)/1000, q.app, outageClients[q.rider%len(outageClients)])
}

func (q rideRequest) payload(step int, r *rand.Rand) string {
	booking, fault, spent := q.booking, "", q.millis
	switch {
	case step == 1 && q.lostStore != "":
		fault = `,"fault":{"kind":"LEASE_EXPIRED","transient":true}`
	case step == 1 && q.crashed:
		fault = `,"fault":{"kind":"NO_DRIVER","transient":false}`
	}
	if step == 1 && q.planted {
		booking = OutageBooking
	}
	if step < 2 {
		spent = r.IntN(q.millis)
	}
	return fmt.Sprintf(`{"call":"%s","fleet":"f%03d","rider":{"id":"r%d","plan":"%s","city":"%s"},`+
		`"api":{"verb":"%s","path":"/v3/%s","code":%d},"spent_ms":%d,"booking":{"ref":"%s","seats":%d},"executor":"pool-%d"%s}`,
		q.trace[8:24], q.rider%250, q.rider, []string{"basic", "basic", "plus", "business"}[q.rider%4], outageCities[q.rider%len(outageCities)],
		q.verb, q.resource, q.status, spent, booking, 1+q.rider%4, r.IntN(24), fault)
}

// Append adds line i to out, as JSON. Lines are in the order of their times.
func (o Outage) Append(out []byte, i int) []byte {
	q, step, r := o.request(i/linesPerRequest), i%linesPerRequest, o.random(2, i)
	level, component, message := q.line(step, r)
	payload := q.payload(step, r)
	if component == "access" {
		q.app = "edge"
		q.build = "2.0.6"
		q.task = 200 + r.IntN(10)
	}
	task := o.random(3, q.task)
	host := task.IntN(36)
	const week = OutageDays * 24 * 60 * 60 * 1000
	at := o.Start.Add(time.Duration(int64(i)*week/int64(o.Count)) * time.Millisecond)
	return fmt.Appendf(out, `{"@timestamp":"%s","level":"%s","component":"%s","trace":"%s","span":"%016x",`+
		`"app":{"name":"%s","build":"%s","team":"team-%d"},`+
		`"task":{"name":"%[6]s-%[9]d","id":"%016x%016x","image":"images.example.net/ride/%[6]s:%[7]s"},`+
		`"host":{"name":"worker-%02[12]d.compute.ams.example.net","rack":"rack-%d","site":"ams-%d","os":"Debian GNU/Linux 13"},`+
		`"message":%s,"payload":%s}`,
		at.UTC().Format("2006-01-02T15:04:05.000Z"), level, component, q.trace, r.Uint64(), q.app, q.build, len(q.app)%4,
		q.task, task.Uint64(), task.Uint64(), host, host%9, 1+host%3, strconv.Quote(message), strconv.Quote(payload))
}
