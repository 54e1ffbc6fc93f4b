package cache

import (
	"strconv"
	"testing"
	"time"

	"pplproxy/catalog"
)

func TestEntriesThatGrowStayWithinTheSize(t *testing.T) {
	const size, keys, grown = 1 << 20, 100, 100 << 10
	store, err := newStore(size)
	if err != nil {
		t.Fatal(err)
	}
	for _, bytes := range []int64{1, grown} {
		for i := range keys {
			key := catalog.KeyOf(strconv.Itoa(i))
			taken := store.put(key, catalog.Evidence{}, time.Now(), bytes, bytes)
			if content, _ := store.get(key, catalog.Evidence{}, 0); taken != (content == bytes) {
				t.Errorf("Put reports %t, and the store has %v", taken, content)
			}
		}
	}
	var held int64
	for i := range keys {
		if content, _ := store.get(catalog.KeyOf(strconv.Itoa(i)), catalog.Evidence{}, 0); content != nil {
			held += content.(int64)
		}
	}
	if held < grown || held > size {
		t.Errorf("the store holds %d bytes of %d", held, size)
	}
}
