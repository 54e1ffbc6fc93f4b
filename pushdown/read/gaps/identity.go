package gaps

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// identity tells a table's indices from any others of the same names.
type identity struct {
	uuids map[string]string
	// shards is the most that one index has.
	shards int
}

// identities has what was last found out for callers who may not read settings.
var identities = catalog.NewFact[identity](0)

// identify may guess, and returns what confirms the guess. After a wrong one, the next is right.
func (c *check) identify(ctx context.Context) (_ identity, confirm func() (bool, error), err error) {
	t, certain := c.Table, func() (bool, error) { return true, nil }
	if t.MostShards() > 0 {
		known := identity{uuids: map[string]string{}, shards: t.MostShards()}
		for _, name := range t.Indices {
			known.uuids[name] = t.Index(name).UUID
		}
		return known, certain, nil
	}
	key := catalog.Key(t.String())
	guess, guessed := identities.Recall(c.Catalog, key)
	asked := catalog.Beside(func() (now identity, err error) {
		if now.uuids, err = c.askUUIDs(ctx); err != nil || (guessed && maps.Equal(now.uuids, guess.uuids)) {
			return guess, err
		}
		if now.shards, err = c.askShards(ctx); err == nil {
			identities.RememberSized(c.Catalog, key, now, 128*int64(len(now.uuids)))
		}
		return now, err
	})
	if !guessed {
		now, err := asked()
		return now, certain, err
	}
	return guess, func() (bool, error) {
		now, err := asked()
		return maps.Equal(now.uuids, guess.uuids), err
	}, nil
}

// askUUIDs sends a query that no shard can build. To a caller who may only search, such a
// refusal is the one reply that tells the uuid of an index.
func (c *check) askUUIDs(ctx context.Context) (map[string]string, error) {
	_, err := c.cluster.Search(ctx, cluster.Search{Of: c.Table, Body: dsl.Object{
		"size": 0, "query": dsl.Terms("_seq_no", "pplproxy asks for the uuid of this index"),
	}})
	refusal, refused := errors.AsType[*cluster.Error](err)
	if !refused {
		return nil, err
	}
	uuids := map[string]string{}
	for _, reason := range gjson.Get(refusal.Body, "error.failed_shards.#.reason").Array() {
		uuids[strings.Clone(reason.Get("index").Str)] = strings.Clone(reason.Get("index_uuid").Str)
	}
	return uuids, nil
}

// askShards counts the shards from ever higher numbers on, until none is left.
func (c *check) askShards(ctx context.Context) (shards int, err error) {
	count := func(query url.Values) (int64, error) {
		reply, err := c.cluster.Search(ctx, cluster.Search{
			Of: c.Table, Query: query, Body: dsl.Object{"size": 0, "query": dsl.MatchNone()},
		})
		return gjson.Get(reply, "_shards.total").Int(), err
	}
	const mostShards = 1024
	left, err := count(nil)
	for ; left > 0 && err == nil; shards++ {
		if shards == mostShards {
			return 0, errNoProofs
		}
		var these int64
		these, err = count(onShard(shards))
		left -= these
	}
	return shards, err
}

func onShard(number int) url.Values {
	return url.Values{"preference": {"_shards:" + strconv.Itoa(number)}}
}
