package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"pplproxy/internal/rest"
)

const (
	jsonType = rest.JSONType
	textType = "text/plain; charset=UTF-8"

	smallestCompressed = 1 << 10
	largestKeptBuffer  = 16 << 20
)

type object = rest.Object

// WriteJSON answers with a JSON body.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(append(encodeJSON(body), '\n')) // the client has gone
}

func encodeJSON(body any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		panic(err) // only the proxy's own types come here
	}
	return bytes.TrimSpace(out.Bytes())
}

// mergeObjects appends the members of one JSON object to another. Both have some.
func mergeObjects(into, from []byte) []byte {
	return append(append(into[:len(into)-1], ','), from[1:]...)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func releaseBuffer(buffer *[]byte) {
	if cap(*buffer) <= largestKeptBuffer {
		buffers.Put(buffer)
	}
}

// textLabel gives text its own media type only if the caller asks for that: the
// client libraries decode JSON and text/plain, and raise on anything else.
func textLabel(r *http.Request, mediaType string) string {
	if strings.Contains(r.Header.Get("Accept"), mediaType) {
		return mediaType + "; charset=UTF-8"
	}
	return textType
}

// writeJSONBody answers 200, honouring filter_path and pretty.
func writeJSONBody(w http.ResponseWriter, r *http.Request, body []byte) {
	writeBody(w, r, http.StatusOK, jsonType, indented(r, rest.Filtered(r, body)))
}

func indented(r *http.Request, body []byte) []byte {
	var out bytes.Buffer
	if !flagOf(r, "pretty") || json.Indent(&out, body, "", "  ") != nil {
		return body
	}
	return append(out.Bytes(), '\n')
}

func writeBody(w http.ResponseWriter, r *http.Request, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	if len(body) < smallestCompressed || !acceptsGzip(r) {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.WriteHeader(status)
		_, _ = w.Write(body) // the client has gone
		return
	}
	compressor := compressed(w)
	defer compressors.Put(compressor)
	w.WriteHeader(status)
	_, _ = compressor.Write(body)
	_ = compressor.Close()
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(strings.ToLower(r.Header.Get("Accept-Encoding")), ",") {
		name, weight, weighted := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q=")
		if name == "gzip" {
			return !weighted || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}

var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(io.Discard, gzip.BestSpeed) // the level is valid
	return compressor
}}

// compressed labels a response as gzip and returns the writer of its body.
func compressed(w http.ResponseWriter) *gzip.Writer {
	w.Header().Set("Content-Encoding", "gzip")
	w.Header().Add("Vary", "Accept-Encoding")
	w.Header().Del("Content-Length")
	compressor := compressors.Get().(*gzip.Writer)
	compressor.Reset(w)
	return compressor
}
