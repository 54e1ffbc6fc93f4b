package proxy

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"
)

// unescaped finds what a node takes in a path, but a URL may not hold.
var unescaped = regexp.MustCompile(`[^\w%/!$&'()*+,;=:@\[\].~-]+`)

// keepEscapes makes the path that was sent valid. Otherwise it would be spelled anew
// from its decoded form, where a %2F has become a slash.
func keepEscapes(address *url.URL) {
	address.RawPath = unescaped.ReplaceAllStringFunc(address.RawPath, url.PathEscape)
}

// uploadTime is how long a caller may go on sending a request that has been answered.
const uploadTime = time.Minute

// upload is a request's body. Closing it leaves the rest for finish.
type upload struct {
	body                   io.Reader
	started, ended, closed atomic.Bool
}

func (u *upload) Read(into []byte) (int, error) {
	if u.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	u.started.Store(true)
	n, err := u.body.Read(into)
	u.ended.Store(err != nil)
	return n, err
}

func (u *upload) Close() error {
	u.closed.Store(true)
	return nil
}

// finish sends an early answer, such as a 413, and discards the rest of the request.
// Many clients read nothing until they have sent all, and would see only a broken pipe.
func (u *upload) finish(w http.ResponseWriter, r *http.Request) {
	waitsForLeave := r.Header.Get("Expect") != "" && !u.started.Load()
	if u.ended.Load() || waitsForLeave {
		return
	}
	u.closed.Store(true)
	connection := http.NewResponseController(w)
	// If any of these fails, the caller has gone.
	_ = connection.SetReadDeadline(time.Now().Add(uploadTime))
	_ = connection.Flush()
	_, _ = io.Copy(io.Discard, u.body)
}
