package schema

import (
	"pplproxy/internal/value"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Only returns the table narrowed to some of its indices, which must be sorted. A field keeps
// the type that it has over all of them, unless that is dynamic and these agree on one.
func (t *Table) Only(indices ...string) *Table {
	if last := t.lastOnly.Load(); last != nil && slices.Equal(last.Indices, indices) {
		return last
	}
	only := *t
	only.Pattern, only.Indices, only.narrowed = strings.Join(indices, ","), indices, &sync.Map{}
	only.lastOnly = &atomic.Pointer[Table]{}
	t.lastOnly.Store(&only)
	return &only
}

// Lacks reports whether only indices that the table was narrowed away from can hold a mapped path.
func (t *Table) Lacks(path string) bool {
	f := t.byPath[path]
	return f != nil && !f.Meta && t.narrowed != nil && t.Field(path) == f
}

// only returns f itself if none of the indices can hold it.
func (f *Field) only(indices []string) *Field {
	narrowed, covered, agreed := *f, 0, value.Undefined
	narrowed.Mappings, narrowed.indices, narrowed.readers = nil, nil, nil
	for i, m := range f.Mappings {
		some := slices.DeleteFunc(slices.Clone(indices), func(index string) bool {
			_, found := slices.BinarySearch(f.indices[i], index)
			return !found
		})
		if len(some) == 0 {
			continue
		}
		narrowed.Mappings, narrowed.indices, narrowed.readers = append(narrowed.Mappings, m), append(narrowed.indices, some), append(narrowed.readers, f.readers[i])
		if m.Type != Unmapped {
			covered += len(some)
		}
		if own := m.ValueType(); agreed == value.Undefined || agreed == own {
			agreed = own
		} else {
			agreed = value.Dynamic
		}
	}
	if len(narrowed.Mappings) == 0 {
		return f
	}
	narrowed.Everywhere = covered == len(indices)
	if f.Type == value.Dynamic && (&Field{Type: agreed}).isScalar() {
		narrowed.Type = agreed
	}
	return &narrowed
}
