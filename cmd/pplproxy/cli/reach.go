package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"
)

// reachTimeout bounds the wait for the first prompt. A port where nothing listens refuses at once.
const reachTimeout = 3 * time.Second

// warnIfUnreachable leaves the prompt open, since the proxy may yet be started.
func (c *Client) warnIfUnreachable(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	if err := c.whyUnreachable(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", printable(err.Error()))
	}
}

// whyUnreachable returns what keeps every query from an answer, or nil.
func (c *Client) whyUnreachable(ctx context.Context) error {
	response, err := c.send(ctx, http.MethodGet, "/_pplproxy/health", nil)
	if err == nil {
		_ = response.Body.Close()
		return nil
	}
	refused, ok := errors.AsType[*refusal](err)
	switch {
	case !ok:
		return err
	case refused.status == http.StatusServiceUnavailable:
		return errors.New("the proxy listens, but its cluster does not answer, or it is shutting down")
	}
	return nil // a cluster with the plugin has no such route, but answers queries
}
