package bulk

import (
	"strconv"

	"pplproxy/internal/value"
)

// Head is an action line to write. What is empty is left out.
type Head struct {
	Name, Index, ID, Routing string
	// Version counts only with a VersionType, such as external_gte.
	VersionType string
	Version     int64
	// IfSeqNo counts only with an IfPrimaryTerm.
	IfSeqNo, IfPrimaryTerm int64
	RetryOnConflict        int64
}

// Append appends the line with its newline.
func (h Head) Append(out []byte) []byte {
	out = append(out, `{"`...)
	out = append(out, h.Name...)
	out = append(out, `":{`...)
	start := len(out)
	member := func(name string) []byte {
		if len(out) > start {
			out = append(out, ',')
		}
		return append(out, name...)
	}
	texts := [][2]string{{`"_index":`, h.Index}, {`"_id":`, h.ID}, {`"routing":`, h.Routing}, {`"version_type":`, h.VersionType}}
	for _, text := range texts {
		if text[1] != "" {
			out = value.AppendQuoted(member(text[0]), text[1])
		}
	}
	if h.VersionType != "" {
		out = strconv.AppendInt(member(`"version":`), h.Version, 10)
	}
	if h.IfPrimaryTerm != 0 {
		out = strconv.AppendInt(member(`"if_seq_no":`), h.IfSeqNo, 10)
		out = strconv.AppendInt(member(`"if_primary_term":`), h.IfPrimaryTerm, 10)
	}
	if h.RetryOnConflict != 0 {
		out = strconv.AppendInt(member(`"retry_on_conflict":`), h.RetryOnConflict, 10)
	}
	return append(out, "}}\n"...)
}
