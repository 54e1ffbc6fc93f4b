package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"

	"pplproxy/cluster"
	"pplproxy/jobs"
	"pplproxy/proxy"
)

// jobsShare is the part of the memory budget that the rows of all jobs may hold.
const jobsShare = 16

// wireJobs comes after wireLimits, which sizes the room for spill files.
func wireJobs(_ context.Context, a *app) error {
	c := a.config.Jobs.Limits
	if c.PerCaller < 1 || c.Total < 1 || c.Memory < 0 || c.Disk < 0 {
		return errors.New("jobs.per_caller and jobs.total must be above 0, and jobs.memory and jobs.disk must not be below it")
	}
	all := jobs.Allowance{Jobs: int64(c.Total), Memory: a.pool.Budget / jobsShare, Disk: a.pool.SpillSize / 2}
	if all.Disk == 0 { // the system does not tell how much is free
		all.Disk = math.MaxInt64
	}
	a.server.Jobs.Limits = jobs.Limits{
		Caller: jobs.Allowance{Jobs: int64(c.PerCaller), Memory: int64(c.Memory), Disk: int64(c.Disk)}, All: all, Dir: a.pool.SpillDir,
	}
	a.atExit = append(a.atExit, func(ctx context.Context) error { return a.server.Jobs.Close(ctx, proxy.ErrShuttingDown) })
	return nil
}

func wirePeers(_ context.Context, a *app) (err error) {
	secure := &tls.Config{}
	if secure.RootCAs, err = cluster.ReadAuthorities(a.config.Jobs.PeerCA); err != nil {
		return fmt.Errorf("peer_ca: %w", err)
	}
	if own := a.config.Access.TLS; own.ClientCA != "" { // the peers then want a certificate too
		listener, err := listenerTLS(own)
		if err != nil {
			return err
		}
		secure.Certificates = listener.Certificates
	}
	a.server.Peers, err = proxy.NewPeers(a.config.Jobs.Peers, secure)
	return err
}
