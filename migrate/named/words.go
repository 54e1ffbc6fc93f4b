package named

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/jsondoc"
)

// word is date math, or a run of the characters that index names are made of.
var word = regexp.MustCompile("<[^<>\\s]*\\{[^<>]*>|[^\\s\\x00-\\x1f\\\\/?\"<>|,#:{}\\[\\]()'=;&`]+")

// Words returns all in a text that could be an index, an alias or a pattern. A lone * counts only
// in a list of names, since in a sentence it is a product or a wildcard for something else.
func Words(text string) (words []string) {
	isList := !strings.ContainsAny(strings.TrimSpace(text), " (\n")
	for _, each := range word.FindAllString(text, -1) {
		if each == "_all" || (!strings.ContainsAny(each[:1], "_-") && (isList || strings.Trim(each, "*") != "")) {
			words = append(words, each)
		}
	}
	return words
}

// WordsOfBody is Words for each name and text in JSON, or else for the body as one text.
func WordsOfBody(body []byte) (words []string) {
	text := jsondoc.WithoutComments(string(body))
	if jsondoc.Valid(text) {
		return appendWords(nil, gjson.Parse(text))
	}
	for line := range strings.Lines(text) {
		if jsondoc.Valid(line) {
			words = appendWords(words, gjson.Parse(line))
		} else {
			words = append(words, word.FindAllString(line, -1)...)
		}
	}
	return words
}

func appendWords(words []string, v gjson.Result) []string {
	if v.Type != gjson.JSON {
		return append(words, Words(v.Str)...)
	}
	for name, member := range v.ForEach {
		words = appendWords(append(words, Words(name.Str)...), member)
	}
	return words
}
