package rest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// LongestBody is a cluster's default limit for a request.
const LongestBody = 100 << 20

// ErrUnknownEncoding is for a Content-Encoding that Decompress cannot undo.
var ErrUnknownEncoding = errors.New("unknown Content-Encoding")

// Decompress undoes a Content-Encoding.
func Decompress(encoding string, body io.Reader) (io.Reader, error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	}
	return nil, fmt.Errorf("%w %q", ErrUnknownEncoding, encoding)
}

// Object is a JSON object whose numbers keep their text.
type Object = map[string]any

// DecodeObject returns nil for data that is no JSON object.
func DecodeObject(data []byte) (decoded Object) {
	if decode(data, &decoded) != nil {
		return nil
	}
	return decoded
}

func decode(data []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// Child returns the object at a path of names, adding those that are missing.
func Child(parent Object, names ...string) Object {
	for _, name := range names {
		child, ok := parent[name].(Object)
		if !ok {
			child = Object{}
			parent[name] = child
		}
		parent = child
	}
	return parent
}
