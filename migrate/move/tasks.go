package move

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/migrate/move/route"
)

// writingTasks describes the updates and deletes by query, and the reindexes, that may write to a move's indices.
// A throttled one can sleep through a whole switch, and then report success for what it writes to the old side.
func writingTasks(ctx context.Context, c *cluster.Cluster, r route.Record) (tasks []string, err error) {
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_tasks", Query: url.Values{
		"actions": {"indices:data/write/*byquery,indices:data/write/reindex"}, "detailed": {"true"}, "group_by": {"none"},
	}})
	if err != nil {
		return nil, fmt.Errorf("list the tasks on %s: %w", r.Serving(), err)
	}
	if failure := gjson.Get(reply, "[node_failures.0,task_failures.0].0"); failure.Exists() {
		return nil, fmt.Errorf("not all nodes of %s list their tasks: %s", r.Serving(), failure.Raw)
	}
	for _, task := range gjson.Get(reply, "tasks").ForEach {
		if description := task.Get("description").Str; r.Concerns(writtenBy(description)) {
			tasks = append(tasks, fmt.Sprintf("%s:%s, %.200s", task.Get("node").Str, task.Get("id").Raw, description))
		}
	}
	return tasks, nil
}

// runningSnapshot returns the name of one that has some of a move's indices, or "".
func runningSnapshot(ctx context.Context, c *cluster.Cluster, r route.Record) (string, error) {
	reply, err := c.Do(ctx, cluster.Request{Method: http.MethodGet, Path: "/_cluster/state/customs", Query: url.Values{
		"filter_path": {"snapshots.snapshots.snapshot,snapshots.snapshots.indices.name"},
	}})
	if err != nil {
		return "", fmt.Errorf("list the snapshots on %s: %w", r.Serving(), err)
	}
	for _, snapshot := range gjson.Get(reply, "snapshots.snapshots").Array() {
		for _, name := range snapshot.Get("indices.#.name").Array() {
			if r.Concerns(name.Str) {
				return snapshot.Get("snapshot").Str, nil
			}
		}
	}
	return "", nil
}

var (
	byQuery = regexp.MustCompile(`^(?:update|delete)-by-query \[([^\]]*)\]`)
	// A script may choose another index for each document, so a reindex with one does not match.
	plainReindex = regexp.MustCompile(`^reindex from (?:\[[^\]]*\])+ to \[([^\]]*)\](?:\[_doc\])?$`)
)

// writtenBy returns an expression for the indices that a task may write to, by its description.
func writtenBy(description string) string {
	for _, form := range []*regexp.Regexp{byQuery, plainReindex} {
		if match := form.FindStringSubmatch(description); match != nil {
			return strings.ReplaceAll(match[1], " ", "")
		}
	}
	return "*"
}
