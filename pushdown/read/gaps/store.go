package gaps

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

const (
	// storeVersion is part of every id too, so that releases with other formats leave each other's proofs alone.
	storeVersion = 1
	// storeTimeout is how long a query waits for stored proofs, and a shutdown for those being written.
	storeTimeout = 10 * time.Second
)

// Store keeps proofs in a hidden index, as the service identity. Each is encrypted and signed
// with a secret, so that a caller with rights on that index can neither read nor forge one.
// Whatever fails here only costs a look.
type Store struct {
	Index string
	// Secret may be empty on a cluster without security, where anyone may read and change the documents themselves.
	Secret string

	saving sync.WaitGroup
}

// IsUsable reports whether proofs are safe in a cluster.
func (st *Store) IsUsable(ctx context.Context, known *catalog.Catalog, clusterName string) bool {
	return st != nil && st.Index != "" && (st.Secret != "" || known.IsUnsecured(ctx, clusterName))
}

// Wait returns when the proofs that are being written are.
func (st *Store) Wait(context.Context) error {
	st.saving.Wait()
	return nil
}

func (st *Store) derive(purpose string, key catalog.Key) []byte {
	digest := hmac.New(sha256.New, []byte(st.Secret))
	_ = json.NewEncoder(digest).Encode([]any{storeVersion, purpose, key}) // a hash takes any write
	return digest.Sum(nil)
}

func (st *Store) idOf(key catalog.Key) string {
	return base64.RawURLEncoding.EncodeToString(st.derive("id", key))
}

// cipherOf has a key for each shard, so that no proof can stand in for another.
func (st *Store) cipherOf(key catalog.Key) cipher.AEAD {
	block, _ := aes.NewCipher(st.derive("key", key)) // the key has a valid size
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	return sealer
}

// storedProof is the document.
type storedProof struct {
	Version int    `json:"version"`
	Sealed  []byte `json:"sealed"`
}

func (st *Store) seal(key catalog.Key, p proof) storedProof {
	text, _ := json.Marshal(p) // it has only numbers and text
	return storedProof{Version: storeVersion, Sealed: st.cipherOf(key).Seal(nil, nil, text, nil)}
}

func (st *Store) open(key catalog.Key, document string) (p proof, ok bool) {
	var stored storedProof
	if json.Unmarshal([]byte(document), &stored) != nil || stored.Version != storeVersion {
		return p, false
	}
	text, err := st.cipherOf(key).Open(nil, nil, stored.Sealed, nil)
	return p, err == nil && json.Unmarshal(text, &p) == nil
}

func (st *Store) load(ctx context.Context, known *catalog.Catalog, clusterName string, shards []*shard) map[catalog.Key]proof {
	if !st.IsUsable(ctx, known, clusterName) {
		return nil
	}
	ctx, cancel := context.WithTimeout(cluster.WithCaller(ctx, cluster.Service()), storeTimeout)
	defer cancel()
	ids := make([]string, len(shards))
	for i, s := range shards {
		ids[i] = st.idOf(s.key)
	}
	var reply string
	_, err := known.Optional(ctx, func() (err error) {
		reply, err = st.fetch(ctx, known.Clusters[clusterName], ids)
		return err
	}, "read proofs", clusterName)
	if err != nil {
		slog.Warn("stored proofs could not be read", "index", st.Index, "error", err)
	}
	found := map[catalog.Key]proof{}
	for i, document := range gjson.Get(reply, "docs").Array() {
		if i < len(shards) && shards[i].key != "" {
			if p, ok := st.open(shards[i].key, document.Get("_source").Raw); ok {
				found[shards[i].key] = p
			}
		}
	}
	return found
}

// save writes in the background, also for a query that has run out of time.
func (st *Store) save(ctx context.Context, known *catalog.Catalog, clusterName string, grown map[catalog.Key]proof) {
	st.saving.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		if !st.IsUsable(ctx, known, clusterName) {
			return
		}
		ctx = cluster.WithCaller(ctx, cluster.Service())
		write := func() error { return st.write(ctx, known.Clusters[clusterName], grown) }
		if _, err := known.Optional(ctx, write, "write proofs", clusterName); err != nil {
			slog.Warn("proofs could not be stored", "index", st.Index, "error", err)
		}
	})
}

func (st *Store) write(ctx context.Context, c *cluster.Cluster, grown map[catalog.Key]proof) error {
	if err := c.EnsureHiddenIndex(ctx, st.Index); err != nil {
		return err
	}
	var body bytes.Buffer
	lines := json.NewEncoder(&body)
	for key, p := range grown {
		action := dsl.Object{"index": dsl.Object{"_id": st.idOf(key)}}
		if err := errors.Join(lines.Encode(action), lines.Encode(st.seal(key, p))); err != nil {
			return err
		}
	}
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(st.Index, "_bulk"), Body: body.Bytes()})
	if gjson.Get(reply, "errors").Bool() {
		return errors.New(gjson.Get(reply, "items.#.index.error.reason|0").Str)
	}
	return err
}

// Try fails if the service identity may not read the store. It changes nothing.
func (st *Store) Try(ctx context.Context, c *cluster.Cluster) error {
	_, err := st.fetch(cluster.WithCaller(ctx, cluster.Service()), c, []string{st.idOf("")})
	return err
}

func (st *Store) fetch(ctx context.Context, c *cluster.Cluster, ids []string) (string, error) {
	return c.Do(ctx, cluster.Request{Method: http.MethodPost, Path: cluster.Path(st.Index, "_mget"), Body: dsl.Object{"ids": ids}})
}
