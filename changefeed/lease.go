package changefeed

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// Leases say which proxy works on which unit. They hold no time, since clocks differ:
// a proxy counts its beats, and the others time its silence by their own clocks.
type Leases struct {
	Beats  map[string]int64 `json:"beats,omitempty"`  // by proxy
	Owners map[string]Owner `json:"owners,omitempty"` // by unit
	// Granted counts the leases that were ever given.
	Granted int64 `json:"granted,omitempty"`
}

// Owner is the proxy that has a unit, and the serial number of its lease.
type Owner struct {
	Proxy  string `json:"proxy"`
	Serial int64  `json:"serial"`
}

// Lease is one unbroken time in charge of a unit. What a proxy holds in memory about
// the unit is good for that lease alone, so it makes a good key for a map.
type Lease struct {
	Unit   string
	Serial int64
}

// ErrLeaseLost says that another proxy has taken the unit.
var ErrLeaseLost = errors.New("another proxy holds the lease")

// heard is when a proxy's beat was first seen at its present count.
type heard struct {
	beat int64
	at   time.Time
}

// Claim takes this proxy's share of the units that have no living owner, and returns all its leases,
// with the document as it then is. Leases of its own on other units are given up. It writes only for a change.
func (f *Follower[D]) Claim(ctx context.Context, units []string) ([]Lease, *D, error) {
	stored, err := f.document.Read(ctx)
	if err != nil {
		return nil, nil, err
	}
	if f.share(f.leasesOf(stored), units) {
		stored, err = f.document.Update(ctx, func(d *D) error {
			f.share(f.leasesOf(d), units)
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	f.mutex.Lock()
	f.isMember = len(units) > 0
	f.granted = 0 // the document may have been deleted and made anew
	f.mutex.Unlock()
	return f.note(f.leasesOf(stored)), stored, nil
}

// share reports whether it changed the leases.
func (f *Follower[D]) share(l *Leases, units []string) (changed bool) {
	before := Leases{Beats: maps.Clone(l.Beats), Owners: maps.Clone(l.Owners)}
	f.dropSilent(l)
	if len(units) == 0 {
		delete(l.Beats, f.id)
	} else if l.Beats[f.id] == 0 {
		l.addBeat(f.id)
	}
	wanted := map[string]bool{}
	for _, unit := range units {
		wanted[unit] = true
	}
	maps.DeleteFunc(l.Owners, func(unit string, o Owner) bool { return l.Beats[o.Proxy] == 0 || (o.Proxy == f.id && !wanted[unit]) })
	owned := len(l.of(f.id))
	for _, unit := range units {
		if _, isTaken := l.Owners[unit]; !isTaken && owned*len(l.Beats) < len(units) {
			l.grant(unit, f.id)
			owned++
		}
	}
	return !maps.Equal(before.Beats, l.Beats) || !maps.Equal(before.Owners, l.Owners)
}

func (l *Leases) addBeat(proxy string) {
	if l.Beats == nil {
		l.Beats = map[string]int64{}
	}
	l.Beats[proxy]++
}

func (l *Leases) grant(unit, proxy string) {
	if l.Owners == nil {
		l.Owners = map[string]Owner{}
	}
	l.Granted++
	l.Owners[unit] = Owner{proxy, l.Granted}
}

func (l *Leases) of(proxy string) (leases []Lease) {
	for _, unit := range slices.Sorted(maps.Keys(l.Owners)) {
		if owner := l.Owners[unit]; owner.Proxy == proxy {
			leases = append(leases, Lease{unit, owner.Serial})
		}
	}
	return leases
}

func (f *Follower[D]) dropSilent(l *Leases) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	maps.DeleteFunc(f.heard, func(proxy string, _ heard) bool { return l.Beats[proxy] == 0 })
	for proxy, beat := range l.Beats {
		if last := f.heard[proxy]; last.beat != beat {
			f.heard[proxy] = heard{beat, time.Now()}
		} else if proxy != f.id && time.Since(last.at) > f.patience {
			delete(l.Beats, proxy)
		}
	}
}

// note takes in stored leases, unless newer ones were seen, and returns this proxy's.
func (f *Follower[D]) note(l *Leases) []Lease {
	own := l.of(f.id)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if l.Granted >= f.granted {
		f.granted = l.Granted
		f.peers = len(l.Beats)
		f.held = map[Lease]bool{}
		for _, lease := range own {
			f.held[lease] = true
		}
	}
	return own
}

func (f *Follower[D]) holds(lease Lease) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.held[lease]
}

// Peers is how many proxies share the work, this one included.
func (f *Follower[D]) Peers() int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return max(f.peers, 1)
}

var errNoMember = errors.New("this proxy is not among those that share the work")

// beat shows that this proxy is alive. One that was taken for dead joins again with its next Claim.
func (f *Follower[D]) beat(ctx context.Context) {
	f.mutex.Lock()
	isMember := f.isMember
	f.mutex.Unlock()
	if !isMember {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, f.patience)
	defer cancel()
	// A round reports what is wrong with the document.
	_, _ = f.document.Update(ctx, func(d *D) error {
		leases := f.leasesOf(d)
		f.note(leases)
		if leases.Beats[f.id] == 0 {
			return errNoMember
		}
		leases.addBeat(f.id)
		return nil
	})
}

// Update changes the document if some leases still hold, and else returns ErrLeaseLost. Checkpoints are stored through it.
func (f *Follower[D]) Update(ctx context.Context, change func(*D) error, leases ...Lease) (*D, error) {
	return f.document.Update(ctx, func(d *D) error {
		for _, lease := range leases {
			if f.leasesOf(d).Owners[lease.Unit] != (Owner{f.id, lease.Serial}) {
				return ErrLeaseLost
			}
		}
		return change(d)
	})
}

// Resign lets the other proxies take over at once. If it fails, they do so after the lease's time.
func (f *Follower[D]) Resign(ctx context.Context) {
	f.mutex.Lock()
	isMember := f.isMember
	f.mutex.Unlock()
	if isMember {
		_, _, _ = f.Claim(ctx, nil)
	}
}
