package cluster

import (
	"regexp"
	"strings"
)

var backingIndex = regexp.MustCompile(`^\.ds-(.+?)(-\d{4}\.\d\d\.\d\d)?-\d{6}$`)

// StreamOf returns the data stream that a backing index is named after, and any other name as it is.
func StreamOf(index string) string {
	if !strings.HasPrefix(index, ".ds-") {
		return index
	}
	return backingIndex.ReplaceAllString(index, "$1")
}
