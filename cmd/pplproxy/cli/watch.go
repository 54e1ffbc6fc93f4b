package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	jobRoute    = "/_plugins/_async_query/"
	jobNotFound = "JOB_NOT_FOUND"
	// A query that ends within firstWait shows nothing but its answer. After that, frames come within two bounds.
	firstWait, longestFrame = "300ms", "500ms"
	shortestFrame           = 150 * time.Millisecond
	// lease is how long a query outlives a client that was killed.
	lease = "30s"
	// mostFailedPolls in a row are put down to a proxy or cluster that is away for a moment.
	mostFailedPolls = 5
)

// job is a query that runs on the proxy while the terminal shows how far it is.
type job struct {
	client *Client
	id     string
	screen screen
	last   snapshot
}

// watch runs a query as a job, and returns the response that has its answer. After Ctrl-C, what was shown stays.
func (s *Session) watch(ctx context.Context, query string, params url.Values, started time.Time) (*http.Response, error) {
	members := s.Client.bodyOf(query)
	members["wait_for_completion_timeout"] = firstWait
	members["keep_alive"] = lease
	members["all_rows"] = false
	response, err := s.Client.send(ctx, http.MethodPost, pplRoute+"?"+params.Encode(), members)
	reply, err := buffered(response, err)
	if err != nil || reply.Get("status").Str != "RUNNING" {
		return response, err
	}
	j := &job{client: s.Client, id: reply.Get("id").Str, screen: screen{out: os.Stdout}, last: snapshot{started: started}}
	defer j.delete(ctx)
	if response, err = j.follow(ctx); ctx.Err() != nil {
		j.screen.leave(j.last.frame(terminalSize(), j.last.partialLine()))
		return nil, ctx.Err()
	}
	j.screen.draw(nil)
	return response, err
}

// buffered returns the JSON of a response, whose body can then be read again.
func buffered(response *http.Response, err error) (gjson.Result, error) {
	if err != nil {
		return gjson.Result{}, err
	}
	body, err := readAll(response)
	response.Body = io.NopCloser(strings.NewReader(body))
	return gjson.Parse(body), err
}

func (j *job) follow(ctx context.Context) (*http.Response, error) {
	for failures := 0; ; {
		next := time.After(shortestFrame)
		size := terminalSize()
		j.screen.draw(j.last.frame(size, j.last.progressLine(time.Now(), size.width)))
		response, reply, err := j.poll(ctx, size.height)
		switch refused, isRefused := errors.AsType[*refusal](err); {
		case err != nil:
			if failures++; failures == mostFailedPolls || (isRefused && !refused.mayPass()) {
				return nil, err
			}
			next = time.After(time.Second)
		case reply.Get("status").Str == "SUCCEEDED":
			return response, nil
		case reply.Get("status").Str != "RUNNING":
			return nil, refusalOf(int(reply.Get("error_status").Int()), reply.Raw)
		default:
			failures = 0
			j.last.update(reply, time.Now())
			j.screen.draw(j.last.frame(size, j.last.progressLine(time.Now(), size.width)))
		}
		select {
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// poll waits for news. It asks for all rows only if they are the answer, or are new and may make a chart.
func (j *job) poll(ctx context.Context, lines int) (*http.Response, gjson.Result, error) {
	params := url.Values{"wait_for_completion_timeout": {longestFrame}, "count": {strconv.Itoa(lines)}}
	if j.last.isEarly || len(j.last.rows.rows) < lines {
		params.Set("after_sequence", strconv.Itoa(j.last.sequence))
	}
	if !strings.HasPrefix(j.id, "pplproxy-") { // the cluster's own plugin has taken the query
		params = nil
	}
	response, reply, err := j.get(ctx, params)
	isNewEarly := reply.Get("progress.fraction_read").Exists() && int(reply.Get("sequence").Int()) != j.last.sequence
	if err == nil && reply.Get("total").Int() > reply.Get("size").Int() && (isNewEarly || reply.Get("status").Str == "SUCCEEDED") {
		return j.get(ctx, nil)
	}
	return response, reply, err
}

func (j *job) get(ctx context.Context, params url.Values) (*http.Response, gjson.Result, error) {
	response, err := j.client.send(ctx, http.MethodGet, jobRoute+url.PathEscape(j.id)+"?"+params.Encode(), nil)
	reply, err := buffered(response, err)
	return response, reply, err
}

// delete leaves a job that cannot be reached to its lease.
func (j *job) delete(ctx context.Context) {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_, _ = buffered(j.client.send(ctx, http.MethodDelete, jobRoute+url.PathEscape(j.id), nil))
}
