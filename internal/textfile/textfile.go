// Package textfile turns the bytes of a file that a person wrote into text.
package textfile

import (
	"errors"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode takes UTF-8, or what a byte-order mark names.
func Decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data)
	if err != nil {
		return "", errors.New("the text is not UTF-8; save it as UTF-8")
	}
	return string(text), nil
}
