package proxy

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"
	"github.com/tidwall/match"

	"pplproxy/internal/rest"
	"pplproxy/jobs"
)

const pplAction = "cluster:admin/opensearch/ppl"

var errCancelled = fmt.Errorf("%w through _tasks", jobs.ErrCancelled)

// tasks are the running queries. In _tasks each proxy is one more node.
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

func newTasks(node string) *tasks { return &tasks{node: node, running: map[int]*task{}} }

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

func taskID(r *http.Request) string {
	return strings.NewReplacer("%3A", ":", "%3a", ":").Replace(mux.Vars(r)["id"])
}

// selects reports whether a parameter is absent, or has a pattern for one of some names.
func selects(r *http.Request, param string, names ...string) bool {
	patterns := r.URL.Query().Get(param)
	return patterns == "" || slices.ContainsFunc(strings.Split(patterns, ","), func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return match.Match(name, pattern) })
	})
}

func selectsQueries(r *http.Request) bool {
	return selects(r, "actions", pplAction) && !r.URL.Query().Has("parent_task_id")
}

// selected returns the tasks that a request is about.
func (t *tasks) selected(r *http.Request) (selected []*task) {
	if !selectsQueries(r) || !selects(r, "nodes", t.node, "pplproxy", "_all") {
		return nil
	}
	id := taskID(r)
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
		described["description"] = fmt.Sprintf("%s [queryId=%s]: %s", of.language(), of.id, of.Text)
	} else if detailed {
		described["description"] = of.language() + ": " + of.Text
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
	selected, asksPeers := s.tasks.selected(r), s.mayAskPeers(r) && selectsQueries(r)
	if r.Header.Get(fromPeer) != "" {
		s.listOwnTasks(w, r, selected)
		return
	}
	if len(selected) == 0 && !asksPeers {
		s.Passthrough.ServeHTTP(w, r)
		return
	}
	listing := object{}
	answer := s.ask(r, nil)
	if !answer.Decode(&listing) {
		relay(w, r, answer)
		return
	}
	s.tasks.act(r, selected, listing)
	if asksPeers {
		s.addTasksOfPeers(r, listing)
	}
	amend(w, r, answer, listing)
}

// listOwnTasks answers a peer, which has the cluster's tasks already. Anyone can claim to be one, so the cluster is asked again.
func (s *Server) listOwnTasks(w http.ResponseWriter, r *http.Request, selected []*task) {
	listing := object{}
	if len(selected) > 0 {
		if answer := s.ask(r, nil); !answer.Decode(&object{}) {
			relay(w, r, answer)
			return
		}
		s.tasks.act(r, selected, listing)
	}
	WriteJSON(w, http.StatusOK, listing)
}

func (s *Server) addTasksOfPeers(r *http.Request, listing object) {
	bodies, err := s.askPeers(r)
	for _, body := range bodies {
		for name, theirs := range rest.DecodeObject(body) {
			switch theirs := theirs.(type) {
			case []any:
				list, _ := listing[name].([]any)
				listing[name] = append(list, theirs...)
			case object:
				maps.Copy(rest.Child(listing, name), theirs)
			}
		}
	}
	if err != nil {
		failures, _ := listing["node_failures"].([]any)
		listing["node_failures"] = append(failures, object{"type": "failed_node_exception", "reason": peerFailure(err).Error()})
	}
}

func (s *Server) oneTask(w http.ResponseWriter, r *http.Request) {
	if node, _, _ := strings.Cut(taskID(r), ":"); jobs.IsNode(node) && s.forwardToNode(w, r, node, nil) {
		return
	}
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
