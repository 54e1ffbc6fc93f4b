package simulation

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	movedPattern = "shop-*"
	ordersIndex  = "shop-orders"
	ordersAlias  = "orders"
	taskIndex    = "shop-stock"
	// Documents with automatic ids go to a data stream, or to indices that their first write creates.
	eventsPattern = "shop-events*"
	eventsStream  = "shop-events"
)

var taskDocuments = []string{"a", "b"}

// write is one operation of a client, as a request of its own and as an item of a bulk.
type write struct {
	method, path, action, body string
	// settle enters an answer in the ledger. It runs under the world's mutex.
	settle func(status int, answer gjson.Result)
}

// runClient writes until the faults are over.
func (w *world) runClient() {
	for w.calm.Err() == nil {
		w.sleep(w.between(0, w.plan.think))
		w.writeThrough(w.anyProxy())
	}
}

// writeThrough sends one request, and reports whether all its writes had an answer.
func (w *world) writeThrough(p *proxy) (isAnswered bool) {
	w.mutex.Lock()
	writes := []write{w.newWrite()}
	for w.random.IntN(2) == 0 {
		writes = append(writes, w.newWrite())
	}
	w.mutex.Unlock()

	only := writes[0]
	if len(writes) > 1 {
		only = write{method: http.MethodPost, path: "/_bulk"}
		for _, each := range writes {
			only.body += strings.TrimSuffix(each.action+"\n"+each.body, "\n") + "\n"
		}
	}
	answer := p.send(only.method, only.path, only.body)

	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.note("%s: %s %s %q: %d %s", p.name, only.method, only.path, only.body, answer.status, answer.body)
	items := gjson.Get(answer.body, "items.#.*").Array()
	isAnswered = true
	for i, each := range writes {
		status, entry := answer.status, gjson.Parse(answer.body)
		if len(items) == len(writes) {
			entry = items[i]
			status = int(entry.Get("status").Int())
		}
		each.settle(status, entry)
		if !isAnswer(status) && !isUnwanted(entry) {
			isAnswered = false
			w.expectFault("a write failed: %s", entry.Raw)
		}
	}
	w.check()
	return isAnswered
}

// isAnswer reports whether a status tells the outcome of a write.
func isAnswer(status int) bool {
	return status < http.StatusMultipleChoices || status == http.StatusNotFound || status == http.StatusConflict
}

func (w *world) newToken() string {
	w.tokens++
	return fmt.Sprint("t", w.tokens, ".")
}

func (w *world) newWrite() write {
	if w.random.IntN(4) == 0 {
		return w.newEvent()
	}
	var free []*key
	for _, k := range w.ledger.keys {
		if k.isFree() {
			free = append(free, k)
		}
	}
	// With few keys, each is written often, and numbers on the two sides meet.
	if len(free) < 3 {
		free = append(free, &key{index: ordersIndex, id: fmt.Sprint("k", len(w.ledger.keys)), allowed: []string{""}})
		w.ledger.keys = append(w.ledger.keys, free[len(free)-1])
	}
	return w.newChange(pick(w, free))
}

func (w *world) newEvent() write {
	token, index := w.newToken(), eventsStream
	if !w.plan.hasStream {
		index = fmt.Sprint("shop-events-", min(int(time.Since(w.began)/w.plan.newIndexEvery), 2))
	}
	w.ledger.events[token] = false
	return write{
		method: http.MethodPost, path: "/" + index + "/_doc", action: `{"create":{"_index":"` + index + `"}}`, body: sourceOf(token),
		settle: func(status int, _ gjson.Result) { w.ledger.events[token] = status == http.StatusCreated },
	}
}

// newChange writes, updates or deletes a document, or tries to under a condition that no longer holds.
func (w *world) newChange(k *key) write {
	token, before := w.newToken(), k.allowed[0]
	if w.plan.rejects && w.random.IntN(3) == 0 {
		token += unwanted
	}
	index := pick(w, []string{k.index, k.index, ordersAlias})
	change := write{method: http.MethodPut, path: "/" + index + "/_doc/" + k.id, body: sourceOf(token)}
	verb, options, after, isStale := "index", "", change.body, false
	switch choice := w.random.IntN(6); {
	case before == "" || choice == 0:
	case choice == 1:
		verb, after = "delete", ""
		change.method = http.MethodDelete
		change.body = ""
	case choice == 2 && len(k.conditions) > 1:
		number, term, _ := strings.Cut(pick(w, k.conditions[:len(k.conditions)-1]), " ")
		change.path += "?if_seq_no=" + number + "&if_primary_term=" + term
		options = `,"if_seq_no":` + number + `,"if_primary_term":` + term
		after = before
		isStale = true
	default:
		verb, after = "update", appended(before, token)
		change.method = http.MethodPost
		change.path = "/" + index + "/_update/" + k.id
		change.body = `{"script":{"source":"ctx._source.writes += params.token","params":{"token":"` + token + `"}}}`
	}
	change.action = `{"` + verb + `":{"_index":"` + index + `","_id":"` + k.id + `"` + options + "}}"
	k.isBusy = true
	k.allowed = []string{before, after}
	change.settle = func(status int, answer gjson.Result) {
		k.isBusy = false
		switch {
		case isUnwanted(answer) || (w.aside[before] && status == http.StatusNotFound):
			k.allowed = []string{before}
		case k.isExcused || !isAnswer(status):
		case isStale != (status == http.StatusConflict) || status == http.StatusNotFound:
			w.fail("%s of %s, which was %q, got %d", change.action, k.id, before, status)
		default:
			k.allowed = []string{after}
			if !isStale {
				k.conditions = append(k.conditions, answer.Get("_seq_no").Raw+" "+answer.Get("_primary_term").Raw)
			}
		}
	}
	return change
}

// runTask starts one throttled update by query.
func (w *world) runTask() {
	w.sleep(w.between(0, 4*time.Second))
	const token = "task."
	answer := w.anyProxy().send(http.MethodPost, "/"+taskIndex+"/_update_by_query?wait_for_completion=false&requests_per_second=1",
		`{"script":{"source":"ctx._source.writes += params.token","params":{"token":"`+token+`"}}}`)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.note("a task is started: %d %s", answer.status, answer.body)
	if answer.status == http.StatusOK {
		w.ledger.acceptedTasks[token] = true
	}
}

// runRollovers rolls the data stream over now and then.
func (w *world) runRollovers() {
	for range 2 {
		w.sleep(w.between(0, 2*w.plan.newIndexEvery))
		answer := w.anyProxy().send(http.MethodPost, "/"+eventsStream+"/_rollover", "")
		w.mutex.Lock()
		w.note("a rollover: %d %s", answer.status, answer.body)
		w.mutex.Unlock()
	}
}
