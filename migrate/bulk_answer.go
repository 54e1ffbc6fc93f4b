package migrate

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"net/http"
	"strings"

	"pplproxy/internal/bulk"
	"pplproxy/internal/rest"
	"pplproxy/internal/spool"
)

// bulkAnswer is what one attempt at a bulk has settled.
type bulkAnswer struct {
	// like has the headers of a cluster that answered, if one did.
	like   *rest.Reply
	took   int64
	failed bool
	// entries has a line for each item. An empty one stands for the next line of the next attempt.
	entries *spool.Buffer
	next    *bulkAnswer

	line  []byte
	lines *bulk.Lines
}

func (a *bulkAnswer) add(outcome bulk.Outcome) {
	a.failed = a.failed || outcome.Failed()
	a.line = outcome.Append(a.line[:0])
	if bytes.IndexByte(a.line, '\n') >= 0 {
		a.line = bytes.ReplaceAll(a.line, []byte{'\n'}, nil)
	}
	a.line = append(a.line, '\n')
	_, _ = a.entries.Write(a.line) // its Reader reports a failure
}

func (a *bulkAnswer) leaveToNext() { _, _ = a.entries.Write([]byte{'\n'}) }

func (a *bulkAnswer) close() {
	for each := a; each != nil && each.entries != nil; each = each.next {
		each.entries.Close()
	}
}

func (a *bulkAnswer) nextEntry() ([]byte, error) {
	line, err := a.lines.Next()
	if err == nil && len(line) == 1 {
		return a.next.nextEntry()
	}
	return bytes.TrimSpace(line), err
}

// send streams the reply for all attempts.
func (a *bulkAnswer) send(x *exchange) error {
	var like *rest.Reply
	var took int64
	var failed bool
	for each := a; each != nil; each = each.next {
		entries, err := each.entries.Reader()
		if err != nil {
			return err
		}
		each.lines = bulk.NewLines(entries)
		like = cmp.Or(like, each.like)
		took += each.took
		failed = failed || each.failed
	}
	like = cmp.Or(like, rest.JSONReply(http.StatusOK, ""))
	start := bulk.ReplyStart(took, failed)
	if x.r.URL.Query().Has("pretty") {
		var whole bytes.Buffer
		if err := a.write(&whole, start, rest.Filter{}); err != nil {
			return err
		}
		x.relay(like, whole.Bytes())
		return nil
	}
	maps.Copy(x.w.Header(), like.Headers)
	x.w.Header().Del("Content-Length")
	x.w.WriteHeader(http.StatusOK)
	_ = a.write(x.w, start, rest.FilterOf(x.r)) // the client has gone, or gets JSON that does not end
	return nil
}

// write applies the filter to one entry at a time.
func (a *bulkAnswer) write(to io.Writer, start string, filter rest.Filter) error {
	const list = `"items":[`
	out := bufio.NewWriterSize(to, 32<<10)
	head := filter.Apply([]byte(strings.TrimSuffix(start, ","+list) + "}"))
	_, _ = out.Write(head[:len(head)-1]) // Flush reports a failure
	before, end := list, "}"
	if len(head) > len("{}") {
		before = "," + list
	}
	for wrapped := []byte("{" + list); ; {
		entry, err := a.nextEntry()
		if err == io.EOF {
			_, _ = out.WriteString(end)
			return out.Flush()
		} else if err != nil {
			return err
		}
		wrapped = append(append(wrapped[:len("{"+list)], entry...), bulk.ReplyEnd...)
		kept, isListed := bytes.CutPrefix(filter.Apply(wrapped), []byte("{"+list))
		if kept = bytes.TrimSuffix(kept, []byte(bulk.ReplyEnd)); isListed && len(kept) > 0 {
			_, _ = out.WriteString(before)
			_, _ = out.Write(kept)
			before, end = ",", bulk.ReplyEnd
		}
	}
}
