package capture

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/textfile"
)

const (
	// formatVersion 2 added SQL.
	formatVersion = 2
	versionKey    = "pplproxy_capture"
)

// entry is a line of a capture, after the one with the version.
type entry struct {
	Time time.Time `json:"time"`
	Read
	Outcome string `json:"outcome"`
}

// Writer appends to a capture. It is safe for concurrent use.
type Writer struct {
	mu   sync.Mutex
	file *os.File
	room int64
}

// ErrFull means that the capture has reached its size.
var ErrFull = errors.New("the capture is full")

// Open creates a capture that only its owner can read, or continues one.
func Open(path string, mostBytes int64) (*Writer, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	w := &Writer{file: file}
	if err := w.begin(mostBytes); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return w, nil
}

func (w *Writer) begin(mostBytes int64) error {
	first, _ := bufio.NewReader(io.LimitReader(w.file, 1024)).ReadString('\n')
	size, err := w.file.Seek(0, io.SeekEnd)
	w.room = mostBytes - size
	if err != nil {
		return err
	}
	if size == 0 {
		_, err = fmt.Fprintf(w.file, "{%q:%d}\n", versionKey, formatVersion)
		return err
	}
	if err := checkVersion(first); err != nil {
		return err
	}
	// A crash may have cut the last line, and the lines so far may be of an earlier version.
	_, err = fmt.Fprintf(w.file, "\n{%q:%d}\n", versionKey, formatVersion)
	return err
}

func checkVersion(line string) error {
	switch version := gjson.Get(line, versionKey); {
	case !version.Exists():
		return fmt.Errorf(`it is not a capture, whose first line is {%q:%d}`, versionKey, formatVersion)
	case version.Int() < 1 || version.Int() > formatVersion:
		return fmt.Errorf("the capture has format version %s, and this release reads versions 1 to %d", version.Raw, formatVersion)
	}
	return nil
}

// Add stores a read, with what shadowing found.
func (w *Writer) Add(read Read, outcome string) error {
	line, err := json.Marshal(entry{Time: time.Now().UTC(), Read: read, Outcome: outcome})
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.room -= int64(len(line) + 1); w.room < 0 {
		return ErrFull
	}
	_, err = w.file.Write(append(line, '\n'))
	return err
}

// Line is a read with its place in a file.
type Line struct {
	Number int
	Read
}

// Parse takes a capture, or a plain file of queries. It warns of lines that
// were cut short, as the last one of a capture in use may be.
func Parse(data []byte, warn func(string)) ([]Line, error) {
	text := strings.TrimPrefix(string(data), "\uFEFF")
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text, err := textfile.Decode(data)
		if err != nil {
			return nil, err
		}
		return parseQueries(text)
	}
	var reads []Line
	versioned := false
	for i, line := range strings.Split(text, "\n") {
		var e entry
		err := json.NewDecoder(strings.NewReader(line)).Decode(&e)
		switch {
		case err == io.EOF:
			err = nil
		case !versioned || gjson.Get(line, versionKey).Exists(): // captures may be joined
			err, versioned = checkVersion(line), true
		case errors.Is(err, io.ErrUnexpectedEOF):
			warn(fmt.Sprintf("line %d is cut short, and left out", i+1))
			err = nil
		case err == nil && !e.IsHarmless():
			err = errNotARead(e.Read)
		default:
			reads = append(reads, Line{Number: i + 1, Read: e.Read})
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return reads, nil
}

func errNotARead(r Read) error {
	start, _, _ := strings.Cut(r.String(), "\n")
	return fmt.Errorf("%s is not a read", start)
}
