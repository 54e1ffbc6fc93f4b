package migrate

import (
	"slices"
	"strconv"

	"pplproxy/internal/rest"
)

// fieldType is what _field_caps says of one type of one field.
type fieldType struct {
	Type            string              `json:"type"`
	IsMetadata      *bool               `json:"metadata_field,omitempty"`
	Searchable      bool                `json:"searchable"`
	Aggregatable    bool                `json:"aggregatable"`
	Indices         []string            `json:"indices,omitempty"`
	NonSearchable   []string            `json:"non_searchable_indices,omitempty"`
	NonAggregatable []string            `json:"non_aggregatable_indices,omitempty"`
	Meta            map[string][]string `json:"meta,omitempty"`
}

type fieldCaps struct {
	Indices []string                         `json:"indices"`
	Fields  map[string]map[string]*fieldType `json:"fields"`
}

// gatherFields merges _field_caps. Where the clusters disagree about a field, the reply must list the
// indices of each type, which a cluster shows only if it is asked for those that lack the field too.
func (x *exchange) gatherFields(shares []*share, body []byte) error {
	params := x.r.URL.Query()
	wantsUnmapped := params.Has("include_unmapped") && params.Get("include_unmapped") != "false"
	for hasUnmapped := wantsUnmapped; ; hasUnmapped = true {
		replies := x.askEach(shares, func(s *share) rest.Sub {
			sub := x.forMerging(x.pathFor(s), body)
			sub.Query.Set("include_unmapped", strconv.FormatBool(hasUnmapped))
			return sub
		})
		parts := make([]fieldCaps, len(replies))
		for i, reply := range replies {
			if !reply.Decode(&parts[i]) {
				return reply
			}
		}
		if merged, listsIndices := mergeFields(parts, wantsUnmapped); hasUnmapped || !listsIndices {
			return x.relayMerged(replies[0], merged)
		}
	}
}

const unmapped = "unmapped"

func mergeFields(parts []fieldCaps, wantsUnmapped bool) (merged fieldCaps, listsIndices bool) {
	merged = fieldCaps{Indices: []string{}, Fields: map[string]map[string]*fieldType{}}
	for _, part := range parts {
		merged.Indices = append(merged.Indices, part.Indices...)
		for field := range part.Fields {
			merged.Fields[field] = map[string]*fieldType{}
		}
	}
	slices.Sort(merged.Indices)
	for field, types := range merged.Fields {
		for _, part := range parts {
			own := part.Fields[field]
			if own == nil && len(part.Indices) > 0 {
				own = map[string]*fieldType{unmapped: {Type: unmapped}}
			}
			for name, each := range own {
				if name != unmapped || wantsUnmapped {
					types[name] = addType(types[name], each, part.Indices)
				}
			}
		}
		for _, each := range types {
			each.dropNeedlessLists(len(types) > 1)
			listsIndices = listsIndices || len(each.Indices)+len(each.NonSearchable)+len(each.NonAggregatable) > 0
		}
	}
	return merged, listsIndices
}

// addType spells out the lists that a cluster leaves out when they would have all its indices.
func addType(sum, part *fieldType, all []string) *fieldType {
	if sum == nil {
		sum = &fieldType{Type: part.Type, IsMetadata: part.IsMetadata, Meta: map[string][]string{}}
	}
	indices := part.Indices
	if indices == nil {
		indices = all
	}
	lacking := func(can bool, listed []string) []string {
		if !can && listed == nil {
			return indices
		}
		return listed
	}
	sum.Indices = append(sum.Indices, indices...)
	sum.NonSearchable = append(sum.NonSearchable, lacking(part.Searchable, part.NonSearchable)...)
	sum.NonAggregatable = append(sum.NonAggregatable, lacking(part.Aggregatable, part.NonAggregatable)...)
	for name, values := range part.Meta {
		sum.Meta[name] = slices.Compact(slices.Sorted(slices.Values(append(sum.Meta[name], values...))))
	}
	return sum
}

func (f *fieldType) dropNeedlessLists(hasOtherTypes bool) {
	f.Searchable = len(f.NonSearchable) == 0
	f.Aggregatable = len(f.NonAggregatable) == 0
	for _, list := range []*[]string{&f.NonSearchable, &f.NonAggregatable} {
		if len(*list) == len(f.Indices) {
			*list = nil
		}
		slices.Sort(*list)
	}
	if !hasOtherTypes {
		f.Indices = nil
	}
	slices.Sort(f.Indices)
}
