package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"pplproxy/internal/rest"

	"github.com/gorilla/mux"
	"github.com/tidwall/match"
)

const pplAction = "cluster:admin/opensearch/ppl"

var errCancelled = errors.New("the query was cancelled through _tasks")

// tasks are the running queries. In _tasks they belong to one more node.
type tasks struct {
	node string

	mu      sync.Mutex
	last    int
	running map[int]*task
}

type task struct {
	number int
	*exchange
	cancel context.CancelCauseFunc
}

func newTasks() *tasks { return &tasks{node: "pplproxy-" + rand.Text()[:12], running: map[int]*task{}} }

// start lists a query until the returned function is called.
func (t *tasks) start(x *exchange, cancel context.CancelCauseFunc) func() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last++
	number := t.last
	t.running[number] = &task{number: number, exchange: x, cancel: cancel}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.running, number)
	}
}

func (t *tasks) id(of *task) string { return fmt.Sprintf("%s:%d", t.node, of.number) }

// selected returns the tasks that a request is about.
func (t *tasks) selected(r *http.Request) (selected []*task) {
	params, id := r.URL.Query(), strings.NewReplacer("%3A", ":", "%3a", ":").Replace(mux.Vars(r)["id"])
	matches := func(param string, names ...string) bool {
		return params.Get(param) == "" || slices.ContainsFunc(strings.Split(params.Get(param), ","), func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return match.Match(name, pattern) })
		})
	}
	if !matches("actions", pplAction) || !matches("nodes", t.node, "pplproxy", "_all") || params.Has("parent_task_id") {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, running := range t.running {
		if id == "" || id == t.id(running) {
			selected = append(selected, running)
		}
	}
	return selected
}

func (t *tasks) describe(of *task, detailed bool) object {
	headers := object{}
	if id := of.r.Header.Get("X-Opaque-Id"); id != "" {
		headers["X-Opaque-Id"] = id
	}
	described := object{
		"node": t.node, "id": of.number, "type": "transport", "action": pplAction, "cancellable": true, "cancelled": false,
		"start_time_in_millis": of.started.UnixMilli(), "running_time_in_nanos": time.Since(of.started).Nanoseconds(), "headers": headers,
	}
	if detailed && of.id != "" {
		described["description"] = fmt.Sprintf("PPL [queryId=%s]: %s", of.id, of.Text)
	} else if detailed {
		described["description"] = "PPL: " + of.Text
	}
	return described
}

// routeTasks sends each request to the cluster first, which decides whether the caller may.
func (s *Server) routeTasks() {
	s.route("/_tasks", s.listTasks, http.MethodGet)
	s.route("/_tasks/_cancel", s.listTasks, http.MethodPost)
	s.route("/_tasks/{id}", s.oneTask, http.MethodGet)
	s.route("/_tasks/{id}/_cancel", s.oneTask, http.MethodPost)
}

func (s *Server) listTasks(w http.ResponseWriter, r *http.Request) {
	selected := s.tasks.selected(r)
	if len(selected) == 0 {
		s.Passthrough.ServeHTTP(w, r)
		return
	}
	listing := object{}
	if answer := s.ask(r, nil); answer.Decode(&listing) {
		s.tasks.act(r, selected, listing)
		amend(w, r, answer, listing)
	} else {
		relay(w, r, answer)
	}
}

func (s *Server) oneTask(w http.ResponseWriter, r *http.Request) {
	selected := s.tasks.selected(r)
	if len(selected) == 0 {
		s.Passthrough.ServeHTTP(w, r)
		return
	}
	// The cluster looks for the task, in vain, only for a caller who may ask.
	if answer := s.ask(r, nil); answer.Status != http.StatusOK && answer.Status != http.StatusNotFound {
		relay(w, r, answer)
		return
	}
	body := object{}
	if r.Method == http.MethodGet {
		body = object{"completed": false, "task": s.tasks.describe(selected[0], true)}
	} else {
		s.tasks.act(r, selected, body)
	}
	writeJSONBody(w, r, encodeJSON(body))
}

// act adds tasks to a listing, and cancels them if the request is for that.
func (t *tasks) act(r *http.Request, selected []*task, listing object) {
	cancels := r.Method == http.MethodPost
	for _, each := range selected {
		described := t.describe(each, flagOf(r, "detailed"))
		described["cancelled"] = cancels
		if cancels {
			each.cancel(errCancelled)
		}
		switch r.URL.Query().Get("group_by") {
		case "none":
			list, _ := listing["tasks"].([]any)
			listing["tasks"] = append(list, described)
		case "parents":
			rest.Child(listing, "tasks")[t.id(each)] = described
		default:
			node := rest.Child(listing, "nodes", t.node)
			node["name"], node["roles"] = "pplproxy", []string{}
			rest.Child(node, "tasks")[t.id(each)] = described
		}
	}
}
