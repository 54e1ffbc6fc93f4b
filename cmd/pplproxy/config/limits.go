package config

import (
	"fmt"
	"reflect"
	"time"
)

// Limits bound what one query, and all together, may use.
type Limits struct {
	RequestSize  Bytes         `yaml:"request_size" default:"4MiB" help:"largest body, decompressed, of a request that the proxy answers itself"`
	QueryLength  Bytes         `yaml:"query_length" default:"1MiB" help:"longest query text"`
	Depth        int           `yaml:"depth" default:"200" help:"deepest nesting of expressions and subsearches"`
	Chain        int           `yaml:"chain" default:"5000" help:"most operators in a row, as in a or b or c"`
	Commands     int           `yaml:"commands" default:"1000" help:"most commands in one query"`
	Subsearches  int           `yaml:"subsearches" default:"100" help:"most subsearches in one query"`
	RegexTime    time.Duration `yaml:"regex_time" default:"1s" help:"longest that a regular expression may backtrack on one value"`
	QueryTime    time.Duration `yaml:"query_time" default:"1h" help:"longest that a query may run, whatever plugins.ppl.query.timeout says"`
	Concurrent   int           `yaml:"concurrent" default:"64" help:"most queries that run at once"`
	Queue        int           `yaml:"queue" default:"128" zero:"allowed" help:"most queries that wait for their turn"`
	QueueTime    time.Duration `yaml:"queue_time" default:"5s" help:"longest that one waits"`
	Compilations int           `yaml:"compilations" default:"25" zero:"allowed" help:"most new scripts that a cluster gets in five minutes; beyond it queries scan; 0 for any number"`
	SourceCheck  string        `yaml:"source_check" default:"full" help:"whether to look for values that _source has and the index lacks: full, budget or off"`
	SourceBudget int           `yaml:"source_budget" default:"500000" help:"most unchecked documents that one check looks at under budget"`
	ProofIndex   string        `yaml:"proof_index" default:".pplproxy-proofs" help:"index that keeps what those checks found; empty to keep it in memory only"`
	ProofSecret  string        `yaml:"proof_secret" help:"long random text that encrypts and signs it; a cluster with security stores nothing without one"`
	Memory       Bytes         `yaml:"memory" default:"1GiB" help:"memory for all running queries together"`
	SpillAfter   Bytes         `yaml:"spill_after" zero:"allowed" help:"memory that one operator holds before it spills; 0 for a quarter of memory"`
	SpillDir     string        `yaml:"spill_dir" help:"folder for spill files; empty for the system's temporary folder"`
	SpillSize    Bytes         `yaml:"spill_size" zero:"allowed" help:"most that all spill files hold together; 0 for half of the disk that is free at the start"`
}

// Check refuses a limit that nothing could stay within.
func (l Limits) Check() error {
	for _, k := range keysOf(reflect.ValueOf(l), "limits.") {
		if k.value.CanInt() && (k.value.Int() < 0 || (k.value.Int() == 0 && k.tag.Get("zero") == "")) {
			return fmt.Errorf("%s must be above 0", k.path)
		}
	}
	return nil
}
