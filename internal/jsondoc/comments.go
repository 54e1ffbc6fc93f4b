package jsondoc

import (
	"regexp"
	"strings"
)

const byteOrderMark = "\uFEFF"

// A line comment after a document need not end in a line break, and then the reply goes on in the same line.
var trailingCommentEnd = regexp.MustCompile(
	`[\r\n]|,"(?:sort|fields|highlight|matched_queries|inner_hits|_explanation)":[\[{]|` +
		`\},\{"_(?:index|id|shard)":|\}\](?:\}|,"status")|\}$`)

// WithoutComments returns a request or a document as plain JSON. A cluster accepts comments and a byte-order
// mark in both. All else stays byte for byte.
func WithoutComments(text string) string { return withoutComments(text, false) }

// ReplyWithoutComments is WithoutComments for a cluster's reply, which repeats those of a document in _source.
func ReplyWithoutComments(text string) string { return withoutComments(text, true) }

func withoutComments(text string, isReply bool) string {
	if !strings.Contains(text, "/*") && !strings.Contains(text, "//") && !strings.Contains(text, byteOrderMark) {
		return text
	}
	var plain strings.Builder
	copied, depth := 0, 0
	sourceDepth := -1 // at which the _source that is being read began
	for i := 0; i < len(text); {
		dropped := 0
		switch rest := text[i:]; rest[0] {
		case '"':
			if sourceDepth < 0 && strings.HasPrefix(rest, `"_source":`) {
				sourceDepth = depth
			}
			i += quotedLength(rest) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '/':
			dropped = commentLength(rest, isReply && depth == sourceDepth)
		case byteOrderMark[0]:
			dropped = len(rest) - len(strings.TrimPrefix(rest, byteOrderMark))
		}
		if depth < sourceDepth {
			sourceDepth = -1
		}
		if dropped > 0 {
			plain.WriteString(text[copied:i])
			copied = i + dropped
		}
		i += max(dropped, 1)
	}
	if copied == 0 {
		return text
	}
	plain.WriteString(text[copied:])
	return plain.String()
}

// quotedLength measures the string that text starts with, or all of text if that has no end.
func quotedLength(text string) int {
	for end := 1; ; {
		length := strings.IndexByte(text[end:], '"')
		if length < 0 {
			return len(text)
		}
		end += length + 1
		content := text[:end-1]
		if backslashes := len(content) - len(strings.TrimRight(content, `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// commentLength is zero if text starts with no comment.
func commentLength(text string, afterDocument bool) int {
	if body, ok := strings.CutPrefix(text, "/*"); ok {
		_, rest, _ := strings.Cut(body, "*/")
		return len(text) - len(rest)
	}
	if !strings.HasPrefix(text, "//") {
		return 0
	}
	if afterDocument {
		if end := trailingCommentEnd.FindStringIndex(text); end != nil {
			return end[0]
		}
	} else if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}
