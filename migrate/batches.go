package migrate

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"

	"github.com/tidwall/gjson"
)

var bulk = &batchAPI{list: "items", read: readBulk, failed: func(it item, status int, failure string) string {
	id := "null"
	if it.id != "" {
		id = value.Quote(it.id)
	}
	return fmt.Sprintf(`{%q:{"_index":%s,"_id":%s,"status":%d,"error":%s}}`, it.action, value.Quote(it.index), id, status, failure)
}}

var multiSearch = &batchAPI{list: "responses", read: readSearches, failed: func(_ item, status int, failure string) string {
	return fmt.Sprintf(`{"error":%s,"status":%d}`, failure, status)
}}

var multiGet = &batchAPI{
	list: "docs", read: readGets, start: `{"docs":[`, between: ",", end: "]}",
	failed: func(it item, _ int, failure string) string {
		return fmt.Sprintf(`{"_index":%s,"_id":%s,"error":%s}`, value.Quote(it.index), value.Quote(it.id), failure)
	},
}

// lines counts what it reads, for messages.
type lines struct {
	*bufio.Reader
	number int
}

// next returns a line with its newline, and io.EOF only at a line's start.
func (l *lines) next() (string, error) {
	var line strings.Builder
	for l.number++; ; {
		piece, err := l.ReadSlice('\n')
		switch line.Write(piece); {
		case line.Len() > rest.LongestBody:
			return "", fmt.Errorf("line %d is too long", l.number)
		case err == io.EOF && strings.TrimSpace(line.String()) != "":
			return "", errors.New(`it must be terminated by a newline [\n]`)
		case err != bufio.ErrBufferFull:
			return line.String(), err
		}
	}
}

// second returns the line that must follow the last one.
func (l *lines) second() (string, error) {
	line, err := l.next()
	if err == io.EOF {
		err = fmt.Errorf("line %d needs another after it", l.number-1)
	}
	return line, err
}

func readBulk(b *batch, body *bufio.Reader) error {
	return eachAction(body, b.index(), func(it item, line, document string) {
		if to := b.locate(it); to != nil {
			b.add(it, to, line, document)
		}
	})
}

// eachAction reads a bulk, whose actions are for the index fallback unless they name one.
func eachAction(body *bufio.Reader, fallback string, each func(it item, line, document string)) error {
	for in := (lines{Reader: body}); ; {
		line, err := in.next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		} else if strings.TrimSpace(line) == "" {
			continue
		}
		var it item
		for action, options := range gjson.Parse(line).ForEach {
			it = item{action: action.Str, index: cmp.Or(options.Get("_index").Str, fallback), id: options.Get("_id").String()}
		}
		if !jsondoc.Valid(line) || !slices.Contains([]string{"create", "delete", "index", "update"}, it.action) {
			return fmt.Errorf("line %d is not a create, delete, index or update action", in.number)
		} else if it.index == "" {
			return fmt.Errorf("the action on line %d has no _index", in.number)
		}
		var document string
		if it.action != "delete" {
			if document, err = in.second(); err != nil {
				return err
			}
		}
		each(it, line, document)
	}
}

func readSearches(b *batch, body *bufio.Reader) error {
	for in := (lines{Reader: body}); ; {
		header, err := in.next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		search, err := in.second()
		if header = strings.TrimSpace(header); header == "" && err != nil {
			return nil // blank lines at the end
		} else if err != nil {
			return err
		}
		if header = cmp.Or(header, "{}"); !jsondoc.Valid(header) || header[0] != '{' {
			return fmt.Errorf("line %d is not a JSON object", in.number-1)
		}
		var names []string
		for _, name := range slices.Concat(gjson.Get(header, "index").Array(), gjson.Get(header, "indices").Array()) {
			names = append(names, name.Str)
		}
		it := item{index: cmp.Or(strings.Join(names, ","), b.index(), "_all")}
		if shares, err := b.sharesOf(it.index); err == nil && len(shares) > 1 {
			b.addSpanning(it, shares, gjson.Parse(header), search)
		} else if to := b.locate(it); to != nil {
			if to.expression() != it.index {
				header = withMember(gjson.Parse(header), "index", to.expression(), "indices")
			}
			b.add(it, to, header, "\n", search)
		}
	}
}

func readGets(b *batch, body *bufio.Reader) error {
	text, err := io.ReadAll(io.LimitReader(body, rest.LongestBody))
	if err != nil {
		return err
	} else if !jsondoc.Valid(string(text)) {
		return errors.New("it is not JSON")
	}
	for key, list := range gjson.ParseBytes(text).ForEach {
		if (key.Str != "docs" && key.Str != "ids") || !list.IsArray() {
			return fmt.Errorf("expected a list of docs or ids, found %q", key.Str)
		}
		for _, entry := range list.ForEach {
			if key.Str == "ids" {
				entry = gjson.Parse(`{"_id":` + entry.Raw + `}`)
			}
			it := item{index: cmp.Or(entry.Get("_index").Str, b.index()), id: entry.Get("_id").String()}
			if it.index == "" {
				return fmt.Errorf("document %d has no _index", len(b.items)+1)
			}
			if to := b.locate(it); to != nil {
				b.add(it, to, withMember(entry, "_index", to.expression(), ""))
			}
		}
	}
	return nil
}

// withMember sets a member of an object, and drops its synonym.
func withMember(object gjson.Result, name, text, synonym string) string {
	members := []string{value.Quote(name) + ":" + value.Quote(text)}
	for key, member := range object.ForEach {
		if key.Str != name && key.Str != synonym {
			members = append(members, key.Raw+":"+member.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
