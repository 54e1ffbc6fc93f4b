// Package bulk reads, writes and answers bulk requests. Nothing here holds more than one
// action or one outcome at a time. Start reading at read.go.
package bulk

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
)

// Action is the first line of an item.
type Action struct {
	// Name is index, create, update or delete.
	Name string
	// Index is that of the request's path, unless the action names its own. It may be empty.
	Index, ID string
	// Options is the object under Name.
	Options gjson.Result
	// Line is as it was sent, with its newline.
	Line string
}

// HasDocument reports whether a second line belongs to the action.
func (a Action) HasDocument() bool { return a.Name != "delete" }

// Lines reads a body of JSON lines.
type Lines struct {
	body *bufio.Reader
	// Number counts the lines that were begun.
	Number int
	line   bytes.Buffer
}

// NewLines reads a body that is not compressed.
func NewLines(body io.Reader) *Lines { return &Lines{body: bufio.NewReaderSize(body, 64<<10)} }

// ErrLongLine is for a line that no cluster takes by default.
var ErrLongLine = errors.New("a line is longer than 100 MiB")

// Copy writes the next line with its newline, in pieces. It returns io.EOF only at a line's start.
func (l *Lines) Copy(to io.Writer) error {
	l.Number++
	for length, isBlank := 0, true; ; {
		piece, err := l.body.ReadSlice('\n')
		length += len(piece)
		isBlank = isBlank && len(bytes.TrimSpace(piece)) == 0
		switch {
		case length > rest.LongestBody:
			return ErrLongLine
		case err == io.EOF && !isBlank:
			return errors.New(`the request must be terminated by a newline [\n]`)
		case err != nil && err != bufio.ErrBufferFull:
			return err
		}
		if _, failure := to.Write(piece); failure != nil || err == nil {
			return failure
		}
	}
}

// Next returns what Copy would write. It is valid until the next call.
func (l *Lines) Next() ([]byte, error) {
	l.line.Reset()
	err := l.Copy(&l.line)
	return l.line.Bytes(), err
}

// Reader reads the items of a bulk.
type Reader struct {
	lines *Lines
	index string
	last  Action
	// unread is set while the last action's document is still to come.
	unread bool
}

// NewReader reads a body that is not compressed. index is that of the request's path, or empty.
func NewReader(body io.Reader, index string) *Reader {
	return &Reader{lines: NewLines(body), index: index}
}

// Next returns the next action, or io.EOF. It skips a document that was not read.
func (r *Reader) Next() (Action, error) {
	if err := r.CopyDocument(io.Discard); err != nil {
		return Action{}, err
	}
	for {
		line, err := r.lines.Next()
		if err != nil {
			return Action{}, err
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		if string(line) != r.last.Line { // shippers repeat one line
			if r.last, err = r.parse(line); err != nil {
				return Action{}, err
			}
		}
		r.unread = r.last.HasDocument()
		return r.last, nil
	}
}

func (r *Reader) parse(line []byte) (Action, error) {
	a := Action{Line: string(line)}
	if strict := jsondoc.WithoutComments(string(line)); jsondoc.Valid(strict) {
		for name, options := range gjson.Parse(strict).ForEach {
			a.Name, a.Options = name.Str, options
			break
		}
	}
	if !slices.Contains([]string{"create", "delete", "index", "update"}, a.Name) {
		return Action{}, fmt.Errorf("malformed action on line %d: expected create, delete, index or update", r.lines.Number)
	}
	a.Index = cmp.Or(a.Options.Get("_index").String(), r.index)
	a.ID = a.Options.Get("_id").String()
	return a, nil
}

// CopyDocument writes the last action's document with its newline, or nothing for a delete.
func (r *Reader) CopyDocument(to io.Writer) error {
	if !r.unread {
		return nil
	}
	r.unread = false
	err := r.lines.Copy(to)
	if err == io.EOF {
		return fmt.Errorf("the action on line %d has no document", r.lines.Number-1)
	}
	return err
}

// Document returns what CopyDocument would write.
func (r *Reader) Document() (string, error) {
	var document strings.Builder
	err := r.CopyDocument(&document)
	return document.String(), err
}
