package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/rest"
)

// wholeBody is peekBody for a request that cannot go on without.
func (x *exchange) wholeBody() ([]byte, error) {
	body, whole := x.peekBody(rest.LongestBody)
	if !whole {
		return nil, diag.New(diag.TooLarge, "the request's body is over 100 MB, or is not compressed as Content-Encoding says")
	}
	return body, nil
}

// knownBody is a request's body that has been read whole.
type knownBody struct {
	io.ReadCloser
	plain []byte
}

// peekBody returns the plain body, and false if it is longer or unreadable. The
// request can still be sent as it came.
func (x *exchange) peekBody(most int64) ([]byte, bool) {
	original := x.r.Body
	if known, ok := original.(knownBody); ok {
		return known.plain, int64(len(known.plain)) <= most
	} else if original == nil || original == http.NoBody {
		return nil, true
	}
	var taken bytes.Buffer
	var body []byte
	plain, err := rest.Decompress(x.r.Header.Get("Content-Encoding"), io.TeeReader(original, &taken))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(plain, most+1))
	}
	x.r.Body = io.NopCloser(io.MultiReader(&taken, original))
	if err != nil || int64(len(body)) > most {
		return nil, false
	}
	x.r.Body = knownBody{x.r.Body, body}
	return body, true
}

// plainBody is for a body that is read only once.
func (x *exchange) plainBody() (io.Reader, error) {
	plain, err := rest.Decompress(x.r.Header.Get("Content-Encoding"), x.r.Body)
	if err != nil {
		return nil, diag.New(diag.Syntax, "the request's body is not compressed as Content-Encoding says: %v", err)
	}
	return plain, nil
}

func (x *exchange) setBody(body []byte) {
	x.r.Header = x.r.Header.Clone()
	x.r.Header.Del("Content-Encoding")
	x.r.Body = knownBody{io.NopCloser(bytes.NewReader(body)), body}
	x.r.ContentLength = int64(len(body))
	x.r.TransferEncoding = nil
}

// takeSourceParameter makes a body of the parameter in which a read may have it.
func (x *exchange) takeSourceParameter() error {
	params := x.r.URL.Query()
	if !x.Reads() || !params.Has("source") || !params.Has("source_content_type") || !x.hasSwitched() {
		return nil
	}
	if body, err := x.wholeBody(); err != nil || len(body) > 0 {
		return err
	}
	x.setBody([]byte(params.Get("source")))
	x.r.Header.Set("Content-Type", params.Get("source_content_type"))
	params.Del("source")
	params.Del("source_content_type")
	x.setParams(params)
	return nil
}

func (x *exchange) setParams(params url.Values) {
	address := *x.r.URL
	address.RawQuery = params.Encode()
	x.r.URL = &address
}

func (x *exchange) sendsJSON() bool { return strings.Contains(x.r.Header.Get("Content-Type"), "json") }

// forMerging is the caller's request, for a reply that is whole and in JSON.
func (x *exchange) forMerging(path string, body []byte) rest.Sub {
	sub := rest.Sub{Method: x.Method, Path: path, Query: rest.Unshaped(x.r), Body: bytes.NewReader(body)}
	if len(body) > 0 && !x.sendsJSON() {
		sub.AsCaller = true
		sub.Query.Set("format", "json")
	}
	return sub
}

// asItCame is the caller's request, for a reply that is relayed unchanged.
func (x *exchange) asItCame(body []byte) rest.Sub {
	sub := rest.Like(x.r)
	sub.Body = bytes.NewReader(body)
	sub.AsCaller = true
	return sub
}

func (x *exchange) send(clusterName string, sub rest.Sub) *rest.Reply {
	reply, err := rest.Send(x.Passthrough[clusterName], x.r, sub)
	if err != nil {
		return x.brokenReply(clusterName, err)
	}
	return reply
}

func (x *exchange) brokenReply(clusterName string, err error) *rest.Reply {
	return x.errorReply(fmt.Errorf("%w (%s): %w", cluster.ErrUnreachable, clusterName, err))
}

// askEach sends the requests of all shares at once.
func (x *exchange) askEach(shares []*share, request func(*share) rest.Sub) []*rest.Reply {
	replies := make([]*rest.Reply, len(shares))
	var asking sync.WaitGroup
	for i, s := range shares {
		asking.Go(func() { replies[i] = x.send(s.cluster, request(s)) })
	}
	asking.Wait()
	return replies
}

// wholeClusters is for askEach, where a request goes to each as it is.
func wholeClusters(names []string) (shares []*share) {
	for _, name := range names {
		shares = append(shares, &share{place: place{cluster: name}})
	}
	return shares
}

// firstFailure returns nil if all have succeeded.
func firstFailure(replies []*rest.Reply) *rest.Reply {
	for _, reply := range replies {
		if reply.Status != http.StatusOK {
			return reply
		}
	}
	return nil
}

func (x *exchange) errorReply(err error) *rest.Reply {
	if reply, ok := errors.AsType[*rest.Reply](err); ok {
		return reply
	}
	reply := rest.NewReply()
	x.WriteError(reply, err)
	return reply
}

// relay answers with the status and headers of a reply, and JSON that is shaped as the caller asked.
func (x *exchange) relay(like *rest.Reply, body []byte) {
	like.Send(x.w, rest.Shaped(x.r, like.Status, body))
}
