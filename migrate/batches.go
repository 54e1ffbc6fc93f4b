package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/bulk"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
	"pplproxy/internal/value"
	"pplproxy/migrate/named"
)

var multiSearch = &batchAPI{list: "responses", read: readSearches, failed: func(_ item, status int, failure string) string {
	return fmt.Sprintf(`{"error":%s,"status":%d}`, failure, status)
}}

var multiGet = &batchAPI{
	list: "docs", read: readGets, start: `{"docs":[`, between: ",", end: "]}",
	failed: func(it item, _ int, failure string) string {
		return fmt.Sprintf(`{"_index":%s,"_id":%s,"error":%s}`, value.Quote(it.index), value.Quote(it.id), failure)
	},
}

func readSearches(b *batch, body io.Reader) error {
	for lines := bulk.NewLines(body); ; {
		line, err := lines.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		header := strings.TrimSpace(jsondoc.WithoutComments(string(line)))
		search, err := lines.Next()
		switch {
		case header == "" && (err == io.EOF || (err == nil && len(bytes.TrimSpace(search)) == 0)):
			continue // blank lines at the end
		case err == io.EOF:
			return fmt.Errorf("line %d needs another after it", lines.Number-1)
		case err != nil:
			return err
		case header != "" && (!jsondoc.Valid(header) || header[0] != '{'):
			return fmt.Errorf("line %d is not a JSON object", lines.Number-1)
		}
		b.addSearch(gjson.Parse(cmp.Or(header, "{}")), search)
	}
}

func (b *batch) addSearch(header gjson.Result, search []byte) {
	it := item{index: cmp.Or(expressionOf(header.Get("index"), header.Get("indices")), b.Index)}
	if it.index == "" && hasPointInTime(search) {
		entry, err := b.entryOfPointInTime(header.Raw, search)
		b.settle(it, entry, err)
		return
	}
	it.index = cmp.Or(it.index, "_all")
	shares, err := b.locate(it.index)
	for _, s := range shares {
		if b.API == "_msearch" {
			err = cmp.Or(err, b.checkServed(s.cluster, named.InSearch(search)))
		} else if len(shares) > 1 {
			err = errSpans(it.index, shares)
		} else {
			err = b.checkTemplate(s.cluster, search)
		}
	}
	switch {
	case err != nil:
		b.settle(it, "", err)
	case len(shares) > 1:
		entry, err := b.entryAcross(shares, header, search)
		b.settle(it, entry, err)
	case shares[0].expression() != it.index:
		b.add(it, shares[0], withMember(header, "index", shares[0].expression(), "indices"), "\n", string(search))
	default:
		b.add(it, shares[0], header.Raw, "\n", string(search))
	}
}

func readGets(b *batch, body io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(body, rest.LongestBody))
	if err != nil {
		return err
	}
	text := jsondoc.WithoutComments(string(data))
	if !jsondoc.Valid(text) {
		return errors.New("it is not JSON")
	}
	for key, list := range gjson.Parse(text).ForEach {
		if (key.Str != "docs" && key.Str != "ids") || !list.IsArray() {
			return fmt.Errorf("expected a list of docs or ids, found %q", key.Str)
		}
		for _, entry := range list.ForEach {
			if key.Str == "ids" {
				entry = gjson.Parse(`{"_id":` + entry.Raw + `}`)
			}
			it := item{index: cmp.Or(entry.Get("_index").Str, b.Index), id: entry.Get("_id").String()}
			if it.index == "" {
				return fmt.Errorf("document %d has no _index", len(b.items)+1)
			}
			if shares, err := b.locate(it.index); err != nil {
				b.settle(it, "", err)
			} else if len(shares) > 1 {
				b.settle(it, "", errSpans(it.index, shares))
			} else {
				b.add(it, shares[0], withMember(entry, "_index", shares[0].expression(), ""))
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
