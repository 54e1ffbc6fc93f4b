package config

// Jobs are the keys for queries that outlast their request.
type Jobs struct {
	Limits JobLimits `yaml:"jobs"`
	Peers  []string  `yaml:"peers" help:"URL of a proxy behind the same load balancer; a host name stands for all its addresses"`
	PeerCA string    `yaml:"peer_ca" help:"PEM file of the authorities that signed the peers' certificates; empty for the system's"`
}

// JobLimits bound the jobs that run or wait to be read.
type JobLimits struct {
	PerCaller int   `yaml:"per_caller" default:"256" help:"most jobs and SQL cursors that one caller has, running or finished"`
	Total     int   `yaml:"total" default:"4096" help:"most that all callers have"`
	Memory    Bytes `yaml:"memory" default:"16MiB" help:"memory for the rows of one caller's jobs; more go to limits.spill_dir"`
	Disk      Bytes `yaml:"disk" default:"1GiB" help:"disk for those rows, compressed; a job that needs more fails"`
}
