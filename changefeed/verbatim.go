package changefeed

import (
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/jsondoc"
	"pplproxy/internal/value"
)

const verbatimMember = "_verbatim"

// SourceOf returns the _source of a hit. After a Reading with Verbatim, it has the document's comments and byte-order mark.
func SourceOf(hit gjson.Result) string {
	var source string
	for name, member := range hit.ForEach {
		switch name.Str {
		case verbatimMember:
			return member.Str
		case "_source":
			source = member.Raw
		}
	}
	return source
}

// withVerbatimSources adds to the sorted hits of a reply what their sources were in the reply as it was sent.
// That one is not JSON, so each source is cut out by what stands around it, and checked against the plain one.
func withVerbatimSources(plain, sent string) string {
	var reply strings.Builder
	copied := 0
	for _, hit := range gjson.Get(plain, "hits.hits").Array() {
		source, end := hit.Get("_source").Raw, `,"sort":`+hit.Get("sort").Raw
		_, sent, _ = strings.Cut(sent, `,"_source":`)
		for length := 0; ; length += len(end) {
			more := strings.Index(sent[length:], end)
			if more < 0 {
				break
			}
			length += more
			verbatim := sent[:length]
			if verbatim != source && strings.TrimSpace(jsondoc.WithoutComments(verbatim)) != source {
				continue
			}
			if sent = sent[length:]; verbatim != source {
				reply.WriteString(plain[copied : hit.Index+1])
				reply.WriteString(`"` + verbatimMember + `":` + value.Quote(verbatim) + ",")
				copied = hit.Index + 1
			}
			break
		}
	}
	return reply.String() + plain[copied:]
}
