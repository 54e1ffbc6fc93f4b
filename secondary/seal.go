package secondary

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/http"
	"strconv"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
)

// ShortestSecret is the least length of Options.Secret. Whoever reads the stores can test guesses of it at leisure.
const ShortestSecret = 16

// seal is in a registry whose stores hold no value or id in the clear. A role on all indices can read
// the stores, whatever document- and field-level rules it has on the source.
type seal struct {
	Salt string `json:"salt"`
	// Check tells whether a proxy has the right secret.
	Check string `json:"check"`
}

// sealer has the keys of a seal. A nil one leaves all in the clear.
type sealer struct {
	seal
	hashKey []byte
	cipher  cipher.AEAD
}

func newSealer(secret, salt string) *sealer {
	const rounds, keyLength = 600_000, 32
	// These fail only for lengths that are not ours.
	master, _ := pbkdf2.Key(sha256.New, secret, []byte(salt), rounds, keyLength)
	s := &sealer{hashKey: master}
	block, _ := aes.NewCipher(s.hash("cipher"))
	s.cipher, _ = cipher.NewGCMWithRandomNonce(block)
	s.seal = seal{Salt: salt, Check: token(s.hash("check"))}
	return s
}

// hash is keyed. Only the last of the parts may hold a zero byte.
func (s *sealer) hash(parts ...string) []byte {
	mac := hmac.New(sha256.New, s.hashKey)
	for _, part := range parts {
		mac.Write([]byte{0})
		mac.Write([]byte(part))
	}
	return mac.Sum(nil)
}

func token(hash []byte) string { return base64.RawURLEncoding.EncodeToString(hash[:15]) }

// sealerOf returns the keys of a registry, and false if this proxy lacks its secret.
func (m *Manager) sealerOf(c *registry) (*sealer, bool) {
	if c.Seal == nil || m.Secret == "" {
		return nil, c.Seal == nil
	}
	s := m.sealer.Load()
	if s == nil || s.Salt != c.Seal.Salt {
		s = newSealer(m.Secret, c.Seal.Salt)
		m.sealer.Store(s)
	}
	return s, s.seal == *c.Seal
}

// mustSeal reports whether the cluster may keep some reader of the stores from a part of the source.
func (m *Manager) mustSeal(ctx context.Context) (bool, error) {
	if m.PlainEntries || m.HasIdentity {
		return !m.PlainEntries, nil
	}
	_, err := m.cluster.Do(ctx, cluster.Request{Method: http.MethodGet, Path: cluster.Path("_plugins", "_security", "authinfo")})
	switch {
	case err == nil || cluster.IsDenied(err):
		return true, nil
	case cluster.IsRefused(err):
		return false, nil
	}
	return false, fmt.Errorf("ask whether the cluster has access rules: %w", err)
}

var errNoSecret = diag.New(diag.Unsupported,
	"the cluster has access rules, so entries must be sealed, and that needs indexes.secret_file or a service password of %d characters",
	ShortestSecret).
	Hint("give every proxy the same file with a long random text")

// checkSecret refuses to store what could not be protected.
func (m *Manager) checkSecret(ctx context.Context) error {
	must, err := m.mustSeal(m.asService(ctx))
	if must && m.Secret == "" {
		return errNoSecret
	}
	return err
}

// sealFor returns the seal that a registry should have. Without a secret that is one which no proxy can open.
func (m *Manager) sealFor(ctx context.Context, c *registry) (*seal, error) {
	must, err := m.mustSeal(ctx)
	if err != nil || !must {
		return nil, err
	}
	if _, opens := m.sealerOf(c); c.Seal != nil && (opens || m.Secret == "") {
		return c.Seal, nil
	}
	if m.Secret == "" {
		return &seal{Salt: randomID()}, nil
	}
	s := newSealer(m.Secret, randomID())
	m.sealer.Store(s)
	return &s.seal, nil
}

// reseal gives a registry another seal, and so new stores. The old ones are deleted like any that is of no use.
func (m *Manager) reseal(c *registry, wanted *seal) {
	if c.Seal == wanted || (c.Seal != nil && wanted != nil && *c.Seal == *wanted) {
		return
	}
	c.Seal = wanted
	c.Retired = nil
	clear(c.Sources)
	for _, d := range c.Definitions {
		d.Store = m.entryStorePrefix() + randomID()
	}
}

// spread is under how many tokens a value is stored, so that equal values seldom look alike.
const spread = 32

// tokens returns the terms of one of the spread's parts, as a sealed store has them.
func (s *sealer) tokens(store string, part int, t terms) (tokens []string) {
	for _, text := range t.Text {
		tokens = append(tokens, token(s.hash("text", store, strconv.Itoa(part), text)))
	}
	for _, number := range t.Number {
		tokens = append(tokens, token(s.hash("number", store, strconv.Itoa(part), strconv.FormatFloat(number, 'x', -1, 64))))
	}
	return tokens
}

// place is where a feed keeps what it has about one document.
type place struct {
	id string
	// version grows with the document's _seq_no.
	version int64
	part    int
}

// placeOf has the shard in the id because routing can put one key in several. Under
// a seal, neither the id nor the version tells which document an entry is about.
func (s *sealer) placeOf(f *feed, r record) place {
	const longestKey = 400 // an _id has at most 512 bytes
	switch {
	case s != nil:
		hash := s.hash("place", f.ID, strconv.Itoa(r.Shard), r.Key)
		offset := int64(binary.BigEndian.Uint64(hash[16:]) >> 2)
		return place{id: f.ID + "/" + token(hash), version: offset + r.SeqNo + 1, part: int(hash[24]) % spread}
	case len(r.Key) > longestKey:
		return place{id: fmt.Sprintf("%s/%d#%s", f.ID, r.Shard, digest(r.Key)), version: r.SeqNo + 1}
	}
	return place{id: fmt.Sprintf("%s/%d/%s", f.ID, r.Shard, r.Key), version: r.SeqNo + 1}
}

// hide returns a document's id as a store has it.
func (s *sealer) hide(key string) string {
	if s == nil {
		return key
	}
	return base64.RawURLEncoding.EncodeToString(s.cipher.Seal(nil, nil, []byte(key), nil))
}

// reveal undoes hide.
func (s *sealer) reveal(stored string) (string, error) {
	if s == nil {
		return stored, nil
	}
	sealed, err := base64.RawURLEncoding.DecodeString(stored)
	if err != nil {
		return "", err
	}
	key, err := s.cipher.Open(nil, nil, sealed, nil)
	return string(key), err
}
