// Package columns holds the values of documents by column, compressed, in memory or on disk, and
// serves them as blocks. It knows nothing of clusters: package cache decides what is kept, and
// proves that it still holds.
//
// Start reading at store.go, then writer.go and scan.go.
package columns

import (
	"container/list"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Options bound a store.
type Options struct {
	Memory int64
	// Dir, unless empty, is a folder for Disk bytes more.
	Dir  string
	Disk int64
	// Resized, if set, is called after the memory in use has changed.
	Resized func()
}

// Store keeps segments, each under a key. A segment is some runs of one shard, in the order of their
// sequence numbers. What queries still read counts towards the store's size. It is safe for concurrent use.
type Store struct {
	Options

	mu       sync.Mutex
	segments map[string]*list.Element
	byUse    list.List // of *segment, the latest first
	memory   int64
	disk     int64
}

type segment struct {
	key  string
	runs []*Run
}

// Run is documents of one shard that were read together.
type Run struct {
	// Count, Sum and Last are of their sequence numbers.
	Count, Sum, Last int64

	blocks []blockInfo
	file   *file // nil in memory

	// The store's lock guards these. Columns are dropped only while no lease holds the run.
	columns map[string]*column
	memory  int64
	holders int
}

type blockInfo struct {
	rows        int
	first, last int64
	numbers     chunk
}

type column struct {
	chunks []chunk // one for each block
	memory int64
	// wasRead is false for a column that only came along with others.
	wasRead bool
}

// ErrNoRoom says that running queries hold all of the store.
var ErrNoRoom = errors.New("there is no room for the columns")

// New returns an empty store. It fails if the folder takes no file.
func New(o Options) (*Store, error) {
	if o.Dir == "" {
		o.Disk = 0
	} else if trial, err := newFile(o.Dir); err != nil {
		return nil, err
	} else {
		trial.close()
	}
	return &Store{Options: o, segments: map[string]*list.Element{}}, nil
}

// Used returns the bytes in memory and on disk.
func (s *Store) Used() (memory, disk int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory, s.disk
}

func (s *Store) resized() {
	if s.Resized != nil {
		s.Resized()
	}
}

// grow counts more bytes of a run, for which it first makes room.
func (s *Store) grow(run *Run, memory, disk int64) error {
	defer s.resized()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.makeRoom(memory, disk)
	if s.memory+memory > s.Memory || s.disk+disk > s.Disk {
		return ErrNoRoom
	}
	s.memory += memory
	run.memory += memory
	if disk > 0 {
		s.disk += disk
		run.file.counted += disk
	}
	return nil
}

// makeRoom drops the columns that no query has read, and then the segments that were used longest ago.
func (s *Store) makeRoom(memory, disk int64) {
	needsMemory := func() bool { return s.memory+memory > s.Memory }
	for e := s.byUse.Back(); e != nil && needsMemory(); e = e.Prev() {
		for _, run := range e.Value.(*segment).runs {
			s.dropUnread(run)
		}
	}
	for e := s.byUse.Back(); e != nil && (needsMemory() || s.disk+disk > s.Disk); {
		oldest := e.Value.(*segment)
		e = e.Prev()
		isLeased := slices.ContainsFunc(oldest.runs, func(run *Run) bool { return run.holders > 1 })
		isOnDisk := slices.ContainsFunc(oldest.runs, func(run *Run) bool { return run.file != nil })
		if !isLeased && (needsMemory() || isOnDisk) {
			s.drop(oldest.key)
		}
	}
}

func (s *Store) dropUnread(run *Run) {
	if run.holders > 1 || run.file != nil {
		return
	}
	maps.DeleteFunc(run.columns, func(_ string, c *column) bool {
		if !c.wasRead {
			run.memory -= c.memory
			s.memory -= c.memory
		}
		return !c.wasRead
	})
}

func (s *Store) drop(key string) {
	if e := s.segments[key]; e != nil {
		delete(s.segments, key)
		s.release(s.byUse.Remove(e).(*segment).runs)
	}
}

func (s *Store) release(runs []*Run) {
	for _, run := range runs {
		if run.holders--; run.holders == 0 {
			s.memory -= run.memory
			s.releaseFile(run.file)
		}
	}
}

func (s *Store) releaseFile(f *file) {
	if f == nil {
		return
	}
	if f.holders--; f.holders == 0 {
		s.disk -= f.counted
		f.close()
	}
}

// Lease holds the runs that one query finds or writes, until it is closed. It is safe for concurrent use.
type Lease struct {
	store   *Store
	written atomic.Int64
	// The store's lock guards these.
	runs []*Run
	file *file
}

// Lease returns an empty lease, which must be closed.
func (s *Store) Lease() *Lease { return &Lease{store: s} }

// Written returns the bytes of the columns that were written for the lease.
func (l *Lease) Written() int64 { return l.written.Load() }

// Find returns the first runs of a segment, as far as they have all of some columns.
func (l *Lease) Find(key string, names []string) []*Run {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.segments[key]
	if e == nil {
		return nil
	}
	var found []*Run
	for _, run := range e.Value.(*segment).runs {
		if slices.ContainsFunc(names, func(name string) bool { return run.columns[name] == nil }) {
			break
		}
		for _, name := range names {
			run.columns[name].wasRead = true
		}
		run.holders++
		found = append(found, run)
		s.byUse.MoveToFront(e)
	}
	l.runs = append(l.runs, found...)
	return found
}

// Keep makes some runs of the lease the segment under a key.
func (l *Lease) Keep(key string, runs []*Run) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, run := range runs {
		run.holders++
	}
	s.drop(key)
	s.segments[key] = s.byUse.PushFront(&segment{key, slices.Clone(runs)})
}

// Close frees the runs that the store does not keep.
func (l *Lease) Close() {
	s := l.store
	s.mu.Lock()
	heldAny := len(l.runs) > 0
	s.release(l.runs)
	s.releaseFile(l.file)
	l.runs = nil
	l.file = nil
	s.mu.Unlock()
	if heldAny {
		s.resized()
	}
}

// newRun returns an empty run. All that a lease writes to disk goes into one file.
func (l *Lease) newRun(onDisk bool) (*Run, error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	run := &Run{columns: map[string]*column{}, holders: 1}
	if onDisk && l.file == nil {
		f, err := newFile(l.store.Dir)
		if err != nil {
			return nil, err
		}
		l.file = f
	}
	if onDisk {
		run.file = l.file
		run.file.holders++
	}
	l.runs = append(l.runs, run)
	return run, nil
}
