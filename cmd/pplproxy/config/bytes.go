package config

import (
	"bytes"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Bytes is a size, written like 4096, 100MB or 1.5GiB.
type Bytes int64

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	// The library drops commas, which would read 1,5GiB as 15GiB.
	if err != nil || size > math.MaxInt64 || bytes.ContainsRune(text, ',') {
		return fmt.Errorf("%q is not a size such as 256MiB", text)
	}
	*b = Bytes(size)
	return nil
}
