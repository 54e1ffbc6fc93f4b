package capture

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/internal/textfile"
)

const (
	formatVersion = 1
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
	_, err = w.file.WriteString("\n") // in case a crash cut the last line
	return err
}

func checkVersion(line string) error {
	switch version := gjson.Get(line, versionKey); {
	case !version.Exists():
		return fmt.Errorf(`it is not a capture, whose first line is {%q:%d}`, versionKey, formatVersion)
	case version.Int() != formatVersion:
		return fmt.Errorf("the capture has format version %s, and this release reads version %d", version.Raw, formatVersion)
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

// Parse takes a capture, or a plain file of PPL queries. It warns of lines that
// were cut short, as the last one of a capture in use may be.
func Parse(data []byte, warn func(string)) ([]Line, error) {
	text := textfile.Decode(data)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return parseQueries(text), nil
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
			err = fmt.Errorf("%s %s is not a read", e.Method, e.Path)
		default:
			reads = append(reads, Line{Number: i + 1, Read: e.Read})
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return reads, nil
}

// parseQueries reads a query a line. An operator, pipe or comma at either side of a
// line break, a deeper indent or an open bracket continues the query.
func parseQueries(text string) []Line {
	var reads []Line
	continues, firstIndent := false, 0
	for i, line := range strings.Split(text, "\n") {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		line = strings.Trim(strings.TrimSpace(line), "\uFEFF\u200B")
		switch {
		case line == "":
			continues = false
			continue
		case strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```"):
			continue
		case len(reads) > 0 && (continues || (line[0] == '|' && !startsQuery(line[1:])) || goesOn.MatchString(line) ||
			(indent > firstIndent && !hasSource.MatchString(line))):
			reads[len(reads)-1].PPL += "\n" + line
		default:
			reads = append(reads, Line{Number: i + 1, Read: Read{PPL: line}})
			firstIndent = indent
		}
		continues = isUnfinished(reads[len(reads)-1].PPL)
	}
	return reads
}

// hasSource matches a line that starts a query, goesOn one that cannot, and leadsOn one that cannot end it.
var (
	hasSource = regexp.MustCompile(`(?i)^\|?\s*(source\s*=|index\s*=|search\b|describe\b|show\b|explain\b|multisearch\b|makeresults\b)`)
	goesOn    = regexp.MustCompile(`(?i)^((and|or|xor|not|by|as|on|in|like|between|with)\b|[-+*/%=<>!,)\]])`)
	leadsOn   = regexp.MustCompile(`(?i)(\s(and|or|xor|not|by|as|on|in|like|between|with|where|eval|stats)|[|,=<>+])$`)
)

// startsQuery knows the commands that may follow a leading pipe.
func startsQuery(rest string) bool {
	rest = strings.ToLower(strings.TrimSpace(rest))
	return strings.HasPrefix(rest, "multisearch") || strings.HasPrefix(rest, "makeresults")
}

func isUnfinished(query string) bool {
	depth, quote := 0, byte(0)
	for i := 0; i < len(query); i++ {
		switch c := query[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		}
	}
	return depth > 0 || leadsOn.MatchString(query)
}
