// Package named finds the indices that a request names outside its path: in a search, in SQL
// or PPL, or anywhere in a request that is not understood.
package named

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/jsondoc"
)

// Indices are terms of index expressions.
type Indices struct {
	// Read are known to be indices that the request reads.
	Read []string
	// Mentioned may be indices, or may be any other word.
	Mentioned []string
}

// InSearch finds what a search looks up in other indices, as a terms lookup, more_like_this,
// percolate and geo_shape do. If the body is not JSON and may have a look-up, any index may be read.
func InSearch(body []byte) (found Indices) {
	found.search(body)
	return found
}

// MayLookUp is false of a search, or a template with its parameters, that has none of the words that a look-up needs.
func MayLookUp(text string) bool {
	return slices.ContainsFunc([]string{"index", "wrapper", `\u`}, func(sign string) bool { return strings.Contains(text, sign) })
}

func (found *Indices) search(body []byte) {
	text := jsondoc.WithoutComments(string(body))
	if !MayLookUp(text) {
		return
	}
	if !jsondoc.Valid(text) {
		found.Read = append(found.Read, "*")
		return
	}
	found.walk("", gjson.Parse(text))
}

func (found *Indices) walk(parent string, v gjson.Result) {
	members, indices, namesDocument := 0, []string{}, false
	for key, member := range v.ForEach {
		members++
		switch name := key.Str; {
		case member.Type == gjson.JSON:
			found.walk(name, member)
		case name == "index" || name == "_index":
			indices = append(indices, strings.Split(member.String(), ",")...)
		case name == "query" && parent == "wrapper":
			found.unwrap(member.Str)
		}
		namesDocument = namesDocument || slices.Contains([]string{"id", "_id", "path", "doc"}, key.Str)
	}
	switch {
	case parent == "indexed_shape" && len(indices) == 0:
		found.Read = append(found.Read, "shapes")
	case namesDocument:
		found.Read = append(found.Read, indices...)
	case members > 1: // alone, it is a condition on a field of that name
		found.Mentioned = append(found.Mentioned, indices...)
	}
}

func (found *Indices) unwrap(encoded string) {
	if query, err := base64.StdEncoding.DecodeString(encoded); err == nil {
		found.search(query)
	} else {
		found.Read = append(found.Read, "*")
	}
}
