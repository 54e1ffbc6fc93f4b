package verify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// compareMappings reports each setting that differs. Scalars compare by their text,
// since versions disagree on which ones they quote.
func compareMappings(from, to gjson.Result, report func(detail string)) {
	var compare func(path string, from, to gjson.Result)
	compare = func(path string, from, to gjson.Result) {
		switch {
		case from.IsObject() && to.IsObject():
			left, right := from.Map(), to.Map()
			all := maps.Clone(left)
			maps.Copy(all, right)
			for _, key := range slices.Sorted(maps.Keys(all)) {
				compare(path+"."+key, left[key], right[key])
			}
		case from.IsArray() && to.IsArray() && digestOf(from.Raw) == digestOf(to.Raw):
		case from.Exists() != to.Exists() || from.String() != to.String():
			report(fmt.Sprintf("%s: %s became %s", strings.TrimPrefix(path, "."), cmp.Or(from.Raw, "nothing"), cmp.Or(to.Raw, "nothing")))
		}
	}
	compare("", from, to)
}
