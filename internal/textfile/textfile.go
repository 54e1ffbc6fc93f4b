// Package textfile reads text as editors really save it.
package textfile

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode takes UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark and
// with any line ends, and returns UTF-8 with line feeds.
func Decode(data []byte) string {
	unmarked := unicode.UTF8
	switch zero := bytes.IndexByte(data[:min(len(data), 2)], 0); {
	case zero == 0:
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case zero == 1:
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case !utf8.Valid(data):
		unmarked = charmap.Windows1252
	}
	// These decoders replace what they cannot read, and never fail.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unmarked.NewDecoder()), data)
	const dosEndOfFile = "\x1a"
	return lineEnds.Replace(strings.TrimRight(strings.TrimLeft(string(decoded), "\uFEFF"), dosEndOfFile+"\x00"))
}
