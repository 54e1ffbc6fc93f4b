package proxy

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
)

const (
	mostHighlightFields = 100
	mostHighlightTags   = 10
)

// highlightSection turns a request's highlight, a list of fields or an object, into
// the section of a search. It is empty if there is nothing to highlight.
func highlightSection(given gjson.Result) (string, error) {
	var section struct {
		Fields       map[string]map[string]json.RawMessage `json:"fields"`
		PreTags      []string                              `json:"pre_tags,omitempty"`
		PostTags     []string                              `json:"post_tags,omitempty"`
		FragmentSize *int32                                `json:"fragment_size,omitempty"`
	}
	var names []string
	var err error
	switch {
	case given.Type == gjson.Null:
		return "", nil
	case given.IsArray():
		err = json.Unmarshal([]byte(given.Raw), &names)
		section.Fields = map[string]map[string]json.RawMessage{}
		for _, name := range names {
			section.Fields[name] = map[string]json.RawMessage{}
		}
	default:
		err = json.Unmarshal([]byte(given.Raw), &section)
	}
	switch {
	case err != nil:
		return "", diag.New(diag.Semantic, `highlight must be like ["*"] or {"fields": {"*": {}}, "pre_tags": ["<b>"], "post_tags": ["</b>"]}`)
	case len(section.Fields) == 0:
		return "", nil
	case len(section.Fields) > mostHighlightFields:
		return "", diag.New(diag.Semantic, "highlight takes at most %d fields", mostHighlightFields)
	case max(len(section.PreTags), len(section.PostTags)) > mostHighlightTags:
		return "", diag.New(diag.Semantic, "highlight takes at most %d pre_tags and post_tags", mostHighlightTags)
	case section.FragmentSize != nil && *section.FragmentSize <= 0:
		return "", diag.New(diag.Semantic, "highlight's fragment_size must be above 0")
	}
	return string(encodeJSON(section)), nil
}
