// Package cache keeps results, and parts of results, for exactly as long as an
// uncached query would return them.
//
// An entry is found by a Key, which stands for who asked and what the plan means.
// It is valid while its token equals the one that a Prober reads from the
// cluster, as the caller, before every use. Nothing here watches writes.
//
// Start reading at store.go, then probe.go and slices.go.
package cache

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/ristretto/v2"
)

// Key is a digest. Its secret lives only in this process, so a key gives away
// nothing of the credentials in it.
type Key string

var secret = []byte(rand.Text())

// KeyOf digests texts, so that no other list of texts has the same key.
func KeyOf[T ~string](parts ...T) Key {
	mac := hmac.New(sha256.New, secret)
	for _, part := range parts {
		mac.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
	}
	return Key(mac.Sum(nil))
}

// Token is the state of the cluster that an entry was computed from.
type Token struct {
	// Access covers what the caller may see, and Data the documents.
	Access, Data Key
	// Lifetime, if positive, is how long the token can vouch for an entry.
	Lifetime time.Duration
}

// Store holds entries within a size in bytes. It is safe for concurrent use.
type Store struct {
	entries *ristretto.Cache[string, *entry]
	size    int64
}

type entry struct {
	key       Key
	token     Token
	content   any
	validated atomic.Int64 // when the token last held, in Unix nanoseconds
}

const (
	entryOverhead = 512
	// largestShare keeps one entry from pushing out all the others.
	largestShare = 8
	// The slices of a step, which save far more than a result, may take a larger one.
	slicesShare = 2
)

// NewStore returns an empty store.
func NewStore(size int64) (*Store, error) {
	entries, err := ristretto.NewCache(&ristretto.Config[string, *entry]{
		MaxCost: size, NumCounters: max(size/entryOverhead, 1<<10), BufferItems: 64,
	})
	if err != nil {
		return nil, fmt.Errorf("cache: %w", err)
	}
	return &Store{entries: entries, size: size}, nil
}

// Fits reports whether content of some bytes may be stored.
func (s *Store) Fits(bytes int64) bool { return bytes <= s.size/largestShare }

// FitsSlices is Fits for the slices of a step.
func (s *Store) FitsSlices(bytes int64) bool { return bytes <= s.size/slicesShare }

// Get returns what is stored under key if token still holds. If only the data has
// changed, it returns an entry that was valid at most maxStale ago, and its age.
func (s *Store) Get(key Key, token Token, maxStale time.Duration) (content any, staleFor time.Duration) {
	e, ok := s.entries.Get(string(key))
	// ristretto tells keys apart only by short hashes.
	if !ok || e.key != key || e.token.Access != token.Access {
		return nil, 0
	}
	now := time.Now().UnixNano()
	if e.token.Data == token.Data {
		e.validated.Store(now)
		return e.content, 0
	}
	if staleFor = max(time.Duration(now-e.validated.Load()), 1); staleFor > maxStale {
		return nil, 0
	}
	return e.content, staleFor
}

// Put offers content, which must not change afterwards, and reports whether it was
// taken. asOf is when token was read.
func (s *Store) Put(key Key, token Token, asOf time.Time, content any, bytes int64) bool {
	e := &entry{key: key, token: token, content: content}
	e.validated.Store(asOf.UnixNano())
	if _, isSliced := content.(*sliced); !s.Fits(bytes) && (!isSliced || !s.FitsSlices(bytes)) {
		return false
	}
	// ristretto makes room only for a new key, however much an old one's cost has grown.
	s.entries.Del(string(key))
	s.entries.SetWithTTL(string(key), e, bytes+entryOverhead, token.Lifetime)
	s.entries.Wait() // so that the next request finds it
	// A set that was queued may still be refused.
	_, kept := s.entries.GetTTL(string(key))
	return kept
}

// noteLifetime is how long a lesson about what not to try is kept.
const noteLifetime = time.Minute

// Note remembers a fact for a while. Notes may steer only speed.
func (s *Store) Note(fact Key) { s.Put(fact, Token{Lifetime: noteLifetime}, time.Now(), true, 0) }

// Noted reports whether a fact is remembered.
func (s *Store) Noted(fact Key) bool {
	content, _ := s.Get(fact, Token{}, 0)
	return content != nil
}

// Peek returns what is stored under key, whatever its token.
func (s *Store) Peek(key Key) any {
	if e, ok := s.entries.Get(string(key)); ok && e.key == key {
		return e.content
	}
	return nil
}
