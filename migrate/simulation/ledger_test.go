package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/indexname"
)

// ledger is what the clients have been told, and so what the serving side must hold. The world's mutex guards it.
type ledger struct {
	keys []*key
	// events has the tokens of the documents with automatic ids, and whether each was acknowledged.
	events map[string]bool
	// The token of a task counts once it was accepted and has reported success.
	acceptedTasks, finishedTasks map[string]bool
}

// key is a document with an id of its client's choice. It has one write at a time, and none after one without an answer.
type key struct {
	index, id string
	// allowed are the sources that it may have, with "" for none. It has more than one while a write's outcome is open.
	allowed []string
	isBusy  bool
	// isExcused is set if a crash has struck a write that had no answer yet, after which anything is allowed.
	isExcused bool
	// conditions are the if_seq_no and if_primary_term of its versions, oldest first.
	conditions []string
}

func (k *key) isFree() bool { return !k.isBusy && !k.isExcused && len(k.allowed) == 1 }

// excuse takes back the writes to a document that an asynchronous translog has lost. The copy may have taken over with them.
func (l *ledger) excuse(x *index, id string, mayBeSwitched bool) {
	at := slices.IndexFunc(l.keys, func(k *key) bool { return k.index == indexname.Unmarked(x.name) && k.id == id })
	if at < 0 {
		return
	}
	k := l.keys[at]
	k.isExcused = !k.isFree() || mayBeSwitched
	k.allowed = []string{x.shardOf(id).live[id].source}
	k.conditions = nil
}

// check returns what is wrong with a cluster that serves, or "". It may lack the documents that were set aside.
func (l *ledger) check(m *model, aside map[string]bool) string {
	for _, k := range l.keys {
		source := ""
		if x := m.named(k.index); x != nil {
			source = x.shardOf(k.id).live[k.id].source
		}
		isAside := source == "" && slices.ContainsFunc(k.allowed, func(allowed string) bool { return aside[allowed] })
		if !k.isExcused && !isAside && !slices.Contains(k.allowed, source) {
			return fmt.Sprintf("%s/%s on %s is %q, but must be one of %q", k.index, k.id, m.name, source, k.allowed)
		}
	}
	counts := map[string]int{}
	for _, x := range m.resolve(eventsPattern) {
		for _, s := range x.shards {
			for _, d := range s.live {
				counts[gjson.Get(d.source, "writes").Str]++
			}
		}
	}
	for token, isAcknowledged := range l.events {
		if counts[token] > 1 || (isAcknowledged && counts[token] == 0) {
			return fmt.Sprintf("the event %s is on %s %d times, and must be there once and never twice", token, m.name, counts[token])
		}
	}
	for token := range l.acceptedTasks {
		for _, id := range taskDocuments {
			source := m.named(taskIndex).shardOf(id).live[id].source
			if count := strings.Count(source, token); count > 1 || (l.finishedTasks[token] && count == 0) {
				return fmt.Sprintf("the task %s has changed %s on %s %d times", token, id, m.name, count)
			}
		}
	}
	return ""
}
