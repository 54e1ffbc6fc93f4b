package config

import "time"

// Limits bound what one query, and all together, may use.
type Limits struct {
	Depth       int           `yaml:"depth" default:"200" help:"deepest nesting of expressions and subsearches"`
	Subsearches int           `yaml:"subsearches" default:"100" help:"most subsearches in one query"`
	RegexTime   time.Duration `yaml:"regex_time" default:"1s" help:"longest that a regular expression may backtrack on one value"`
	Memory      Bytes         `yaml:"memory" default:"1GiB" help:"memory for all running queries together"`
	SpillAfter  Bytes         `yaml:"spill_after" help:"memory that one operator holds before it spills; 0 for a quarter of memory"`
	SpillDir    string        `yaml:"spill_dir" help:"folder for spill files; empty for the system's temporary folder"`
}
