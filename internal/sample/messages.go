package sample

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

var (
	nouns   = []string{"orders", "carts", "invoices", "users", "parcels", "refunds", "coupons", "reviews"}
	people  = []string{"amara", "bjorn", "chen", "dalia", "emeka", "farah", "goran", "hana", "imre", "jules", "kofi", "lena"}
	reasons = []string{"connection reset by peer", "deadline exceeded", "no route to host", "broken pipe"}
)

// templates are listed from common to rare.
var templates = []string{
	"{method} /v1/{noun}/{big} answered {status} in {small} ms for {ip}",
	"Accepted connection from {ip}:{port} on listener public",
	"cache lookup for key {noun}:{big} finished, hit=true age={tiny}s",
	"Request {uuid} completed after {big} microseconds",
	"Flushed {small} records to segment seg_{big} of topic {noun}",
	"session opened for user {person} by gateway {ip}",
	"health check passed, all {tiny} dependencies are reachable",
	"Committed offset {big} for partition {noun}-{tiny}",
	"Scheduled job job_{big}_{port} on worker {ip}:{port} (attempt {tiny})",
	"session closed for user {person}",
	"Query on table {noun} returned {small} rows, scanned {big} bytes",
	"GC pause (young) {big}K->{port}K, {fraction} secs",
	"Uploaded /var/spool/{noun}/part-{big}.gz to bucket archive in {fraction} s",
	"Token for client 0x{hex} expires at {datetime}",
	"Retrying call to {ip}:{port} in {tiny} seconds: {reason}",
	"Replica {ip} is {port} entries behind the leader",
	"Payment {uuid} authorised for amount {fraction} EUR",
	"Rate limit reached for tenant t{small}; dropping request {big}",
	"Lease on shard {tiny} renewed until {datetime}",
	"Slow statement took {port} ms: SELECT * FROM {noun} WHERE id = {big}",
	"Failed password for {person} from {ip} port {port}",
	"Configuration reloaded, revision {big} is active",
	"Circuit breaker for {noun} changed state from closed to open",
	"Disk usage on /dev/nvme{tiny}n1 is at {tiny}0%, {big} inodes free",
	"Could not deliver webhook {uuid} to {ip}: {reason}",
	"Compaction of {tiny} files into level {tiny} finished, wrote {big} bytes",
	"Certificate for {noun}.internal.example expires in {tiny} days",
	"Worker pool [{noun}] resized: active={tiny}, queued={small}",
	"Checksum mismatch in block blk_{big}: expected 0x{hex}, found 0x{hex}",
	"Leader election won with term {port}, quorum [{ip}, {ip}]",
	"Out of memory: killed process {port} ({noun}-worker) total-vm:{big}kB",
	"Shutting down after signal 15",
}

var slots = map[string]func(r *rand.Rand) string{
	"method": func(r *rand.Rand) string { return pick(r, methods) },
	"noun":   func(r *rand.Rand) string { return pick(r, nouns) },
	"person": func(r *rand.Rand) string { return pick(r, people) },
	"reason": func(r *rand.Rand) string { return pick(r, reasons) },
	"status": func(r *rand.Rand) string { return strconv.Itoa(pick(r, statuses)) },
	"tiny":   func(r *rand.Rand) string { return strconv.Itoa(1 + r.IntN(9)) },
	"small":  func(r *rand.Rand) string { return strconv.Itoa(int(r.ExpFloat64()*40) % 1000) },
	"port":   func(r *rand.Rand) string { return strconv.Itoa(1024 + r.IntN(60_000)) },
	"big":    func(r *rand.Rand) string { return strconv.Itoa(100_000 + r.IntN(900_000_000)) },
	"hex":    func(r *rand.Rand) string { return fmt.Sprintf("%08x", r.Uint32()) },
	"ip":     address,
	"fraction": func(r *rand.Rand) string {
		return fmt.Sprintf("%.3f", r.ExpFloat64()*3)
	},
	"uuid": func(r *rand.Rand) string {
		return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", r.Uint32(), r.IntN(1<<16), r.IntN(1<<16), r.IntN(1<<16), r.Int64N(1<<48))
	},
	"datetime": func(r *rand.Rand) string {
		return fmt.Sprintf("2025-%02d-%02dT%02d:%02d:%02dZ", 1+r.IntN(12), 1+r.IntN(28), r.IntN(24), r.IntN(60), r.IntN(60))
	},
}

func message(r *rand.Rand) string {
	rest := templates[int(r.ExpFloat64()*8)%len(templates)]
	var b strings.Builder
	for {
		text, after, found := strings.Cut(rest, "{")
		b.WriteString(text)
		if !found {
			return b.String()
		}
		var slot string
		slot, rest, _ = strings.Cut(after, "}")
		b.WriteString(slots[slot](r))
	}
}
