package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
)

// mostConflicts is how often Update tries while other writers come first.
const mostConflicts = 20

// Document is a JSON object in a hidden index, which several proxies may change at
// once. It is stored with one more member, "version".
type Document[T any] struct {
	Cluster   *Cluster
	Index, ID string
	// Version is that of the format. A document of any other is a diag.Unsupported error.
	Version int
	// Oldest, if set, is the lowest version that is read as well.
	Oldest int
	// New, if set, gives the value that stored members are read into.
	New func() *T
	// SkipUnchanged saves the write, and so the check of the caller's right to it, when a change has no effect.
	SkipUnchanged bool
}

// Path is the document's address.
func (d Document[T]) Path() string { return Path(d.Index, "_doc", d.ID) }

// Read returns the stored value, or a new one if none was ever written.
func (d Document[T]) Read(ctx context.Context) (*T, error) {
	stored, _, err := d.read(ctx)
	return stored, err
}

// read also returns the condition under which to write the value back.
func (d Document[T]) read(ctx context.Context) (*T, url.Values, error) {
	stored := new(T)
	if d.New != nil {
		stored = d.New()
	}
	reply, err := d.Cluster.Do(ctx, Request{Method: http.MethodGet, Path: d.Path()})
	if HasStatus(err, http.StatusNotFound) {
		return stored, url.Values{"op_type": {"create"}}, nil
	} else if err != nil {
		return nil, nil, err
	}
	source := gjson.Get(reply, "_source")
	if version := source.Get("version").Int(); version > int64(d.Version) || version < int64(cmp.Or(d.Oldest, d.Version)) {
		return nil, nil, diag.New(diag.Unsupported, "%s has format version %d, and this release reads version %d", d.Index, version, d.Version)
	}
	if err := json.Unmarshal([]byte(source.Raw), stored); err != nil {
		return nil, nil, fmt.Errorf("read %s: %w", d.Index, err)
	}
	return stored, url.Values{"if_seq_no": {gjson.Get(reply, "_seq_no").Raw}, "if_primary_term": {gjson.Get(reply, "_primary_term").Raw}}, nil
}

// Update applies change to the stored value and returns the result. If another writer
// came first, change runs again on what that one wrote. An error from change writes nothing.
func (d Document[T]) Update(ctx context.Context, change func(*T) error) (*T, error) {
	for attempt := 1; ; attempt++ {
		changed, err := d.update(ctx, change)
		if attempt == mostConflicts || !HasStatus(err, http.StatusConflict) {
			return changed, err
		}
	}
}

func (d Document[T]) update(ctx context.Context, change func(*T) error) (*T, error) {
	stored, condition, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	var before []byte
	if d.SkipUnchanged {
		before, _ = json.Marshal(stored) // it was just read from JSON
	}
	if err := change(stored); err != nil {
		return nil, err
	}
	after, err := json.Marshal(stored)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", d.Index, err)
	}
	if d.SkipUnchanged && bytes.Equal(before, after) {
		return stored, nil
	}
	return stored, d.write(ctx, gjson.ParseBytes(after), condition)
}

func (d Document[T]) write(ctx context.Context, members gjson.Result, condition url.Values) error {
	if condition.Has("op_type") {
		if err := d.Cluster.EnsureHiddenIndex(ctx, d.Index); err != nil {
			return err
		}
	}
	body := map[string]any{}
	for name, member := range members.ForEach {
		body[name.Str] = json.RawMessage(member.Raw)
	}
	body["version"] = d.Version
	_, err := d.Cluster.Do(ctx, Request{Method: http.MethodPut, Path: d.Path(), Query: condition, Body: body})
	return err
}
