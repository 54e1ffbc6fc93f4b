package catalog

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"time"

	"pplproxy/cluster"
)

// Key is a digest that says whom and what something is about.
type Key string

// KeyOf digests texts, so that no other list of texts has the same key.
func KeyOf[T ~string](parts ...T) Key {
	digest := sha256.New()
	for _, part := range parts {
		digest.Write(append(binary.AppendUvarint(nil, uint64(len(part))), part...))
	}
	return Key(digest.Sum(nil))
}

// CallerKey is for what holds only for the context's caller.
func CallerKey(ctx context.Context, about ...any) Key {
	text, _ := json.Marshal(about)
	return KeyOf(cluster.CallerOf(ctx).Key(), string(text))
}

// ClusterKey is for a fact that holds for all callers of a cluster.
func ClusterKey(name string) Key { return Key("cluster " + name) }

// Fact is one kind of thing that a catalog remembers. It may be forgotten at any time.
type Fact[V any] struct {
	id       string
	lifetime time.Duration
}

// NewFact returns a kind of fact that is kept for at most lifetime, if that is positive.
func NewFact[V any](lifetime time.Duration) Fact[V] { return Fact[V]{rand.Text(), lifetime} }

// smallFact is about what an entry costs beside its content.
const smallFact = 256

// Recall returns what was remembered under key.
func (f Fact[V]) Recall(c *Catalog, key Key) (V, bool) {
	stored, _ := c.remembered.Get(f.id + string(key))
	v, known := stored.(sized[V])
	return v.value, known
}

// Remember keeps a small value, which must not change afterwards.
func (f Fact[V]) Remember(c *Catalog, key Key, v V) { f.RememberSized(c, key, v, 0) }

// RememberSized is Remember for a value that holds some bytes.
func (f Fact[V]) RememberSized(c *Catalog, key Key, v V, bytes int64) {
	// ristretto makes room only for a new key.
	if old, known := c.remembered.Get(f.id + string(key)); known && old.(sized[V]).bytes < bytes {
		f.Forget(c, key)
	}
	c.remembered.SetWithTTL(f.id+string(key), sized[V]{v, bytes}, bytes+smallFact, f.lifetime)
	c.remembered.Wait() // so that the next query finds it
}

var refusals = NewFact[bool](time.Minute)

// Optional sends a request that a query can do without, unless the cluster has lately
// refused the caller one about the same. It reports whether it was answered.
func (c *Catalog) Optional(ctx context.Context, send func() error, about ...any) (answered bool, err error) {
	key := CallerKey(ctx, about...)
	if refused, _ := refusals.Recall(c, key); refused {
		return false, nil
	}
	if err = send(); cluster.IsRefused(err) {
		refusals.Remember(c, key, true)
		return false, nil
	}
	return err == nil, err
}

// Forget drops what was remembered under key.
func (f Fact[V]) Forget(c *Catalog, key Key) { c.remembered.Del(f.id + string(key)) }

type sized[V any] struct {
	value V
	bytes int64
}
