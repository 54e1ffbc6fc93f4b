package bulk

import (
	"io"
	"strings"
	"testing"
)

func readAll(body string) (string, error) {
	var seen []string
	for r := NewReader(strings.NewReader(body), "default"); ; {
		action, err := r.Next()
		if err == io.EOF {
			return strings.Join(seen, "|"), nil
		} else if err != nil {
			return "", err
		}
		document, err := r.Document()
		if err != nil {
			return "", err
		}
		seen = append(seen, strings.Join([]string{action.Name, action.Index, action.ID, strings.TrimSpace(document)}, " "))
	}
}

func TestReadsWhatAClusterTakes(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", 200<<10) + `"}`
	body := "\uFEFF{\"index\":{}}\r\n{}\r\n\n" + `{"delete":{/* "_index":"no", */"_index":"a\u0062","_id":7}}` + "\n" +
		string(Head{Name: "create", Index: "c", ID: `"//`, VersionType: "external"}.Append(nil)) + long + "\n  "
	if got, err := readAll(body); err != nil || got != `index default  {}|delete ab 7 |create c "// `+long {
		t.Errorf("got %.200s and %v", got, err)
	}
}

func TestMalformedBulks(t *testing.T) {
	for body, want := range map[string]string{
		"{\"index\":{}}\n{}": "newline", "{\"index\":{}}\n": "line 1 has no document",
		"\n{\"put\":{}}\n{}\n": "line 2", "{\"index\":\n": "line 1",
	} {
		if _, err := readAll(body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", body, err, want)
		}
	}
}

func TestAReplyIsReadAsItWasWritten(t *testing.T) {
	failure := Failure("index", "a", "", 400, `{"type":"x"}`)
	entries := NewEntries(strings.NewReader(ReplyStart(7, true)+string(failure.Append(nil))+ReplyEnd), "items")
	if got, err := entries.NextOutcome(); err != nil || got != failure || !got.Failed() || entries.Took != 7 {
		t.Errorf("got %v and %v, after %d ms", got, err, entries.Took)
	}
	if _, err := entries.Next(); err == nil {
		t.Error("there is a second entry")
	}
}
