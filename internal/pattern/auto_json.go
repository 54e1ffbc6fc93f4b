package pattern

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// withSortedKeys puts the members of a JSON object in order, on one line. Other text stays as it is.
func withSortedKeys(line string) string {
	if !strings.HasPrefix(line, "{") || !gjson.Valid(line) {
		return line
	}
	// A line that is written with spaces keeps them.
	space := ""
	if strings.Contains(line, `": `) {
		space = " "
	}
	return sortedJSON(gjson.Parse(line), space, 0)
}

func sortedJSON(v gjson.Result, space string, depth int) string {
	const deepest = 16
	if v.Type != gjson.JSON || depth == deepest {
		return v.Raw
	}
	var parts []string
	for key, member := range v.ForEach {
		text := sortedJSON(member, space, depth+1)
		if v.IsObject() {
			text = key.Raw + ":" + space + text
		}
		parts = append(parts, text)
	}
	if v.IsArray() {
		return "[" + strings.Join(parts, ","+space) + "]"
	}
	slices.Sort(parts)
	return "{" + strings.Join(parts, ","+space) + "}"
}
