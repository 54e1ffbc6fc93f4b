package compare

import (
	"testing"

	"pplproxy/migrate/capture"
)

func TestAnswers(t *testing.T) {
	answer := func(rows string) capture.Reply {
		return capture.Reply{Status: 200, Body: `{"schema":[{"name":"k","type":"bigint"},{"name":"v","type":"double"}],"datarows":[` + rows + `]}`}
	}
	for _, c := range []struct {
		tail, from, to string
		want           Outcome
	}{
		{"", "[1,1],[2,2]", "[2,2.0],[1,1.0]", Same},
		{"", "[1,1],[1,1],[2,2]", "[1,1],[2,2],[2,2]", Different},
		{"", "[1,0.30000000000000004]", "[1,0.3]", Same},
		{"", "[1,0.3001]", "[1,0.3]", Different},
		{"", "[9007199254740993,1]", "[9007199254740992,1]", Different},
		{"", "[1,null]", "[1,0]", Different},
		{"| sort k", "[1,1],[2,2]", "[2,2],[1,1]", Different},
		{"| sort x | rename x as k", "[1,1],[2,2]", "[2,2],[1,1]", Different},
		{"| sort k", "[1,1],[1,2],[2,2]", "[1,2],[1,1],[2,2]", Same},
		{"| sort k | stats avg(x) as v by k", "[1,1],[2,2]", "[2,2],[1,1]", Same},
		{"| sort k | head 2", "[1,1],[2,2]", "[1,1],[2,3]", Same},
		{"| sort k | head 2", "[1,1],[2,2]", "[1,5],[2,2]", Different},
		{"| sort k | head 2", "[1,1],[2,2]", "[1,1],[3,2]", Different},
		{"| sort k | head 3", "[1,1],[2,2]", "[1,1],[2,3]", Different},
		{"| sort k | head 1", "[1,1]", "[1,2]", Inconclusive},
		{"| sort k, v | head 2", "[1,1],[2,2]", "[1,1],[2,3]", Different},
		{"| sort k | head 2 from 1", "[1,1],[2,2]", "[1,5],[2,2]", Same},
		{"| sort x | fields k, v", "[1,1],[2,2]", "[1,1],[2,2]", Same},
		{"| sort x | fields k, v", "[1,1],[2,2]", "[2,2],[1,1]", Inconclusive},
		{"| head 1", "[1,1]", "[2,2]", Inconclusive},
		{"| head 1", "[1,1]", "", Different},
		{"| head 5 | stats avg(x) as v by k", "[1,1]", "[2,2]", Inconclusive},
		{"| where t > now()", "[1,1]", "", Inconclusive},
	} {
		got := Replies(capture.Read{PPL: "source=a " + c.tail}, answer(c.from), answer(c.to), DefaultTolerance)
		if got.Outcome != c.want {
			t.Errorf("%s: %s against %s is %s (%s), want %s", c.tail, c.from, c.to, got.Outcome, got.Why, c.want)
		}
	}
}

func TestOtherReplies(t *testing.T) {
	ok := func(body string) capture.Reply { return capture.Reply{Status: 200, Body: body} }
	hits := func(total, list string) capture.Reply {
		return ok(`{"hits":{"total":{"value":` + total + `},"hits":[` + list + `]}}`)
	}
	refusal := capture.Reply{Status: 400, Body: `{"error":{"reason":"no"}}`}
	for _, c := range []struct {
		from, to capture.Reply
		want     Outcome
	}{
		{ok(`{"took":1,"count":2}`), ok(`{"count":2,"took":9}`), Same},
		{ok(`{"count":2}`), ok(`{"count":3}`), Different},
		{ok(`{"_source":{"took":1}}`), ok(`{"_source":{"took":2}}`), Different},
		{ok(`{"responses":[{"took":1},{"a":1}]}`), ok(`{"responses":[{"took":2},{"a":2}]}`), Different},
		{hits("2", `{"_id":"a","_score":1},{"_id":"b"}`), hits("2", `{"_id":"b"},{"_id":"a","_score":2}`), Same},
		{hits("2", `{"_id":"a","sort":[1]},{"_id":"b","sort":[2]}`), hits("2", `{"_id":"b","sort":[2]},{"_id":"a","sort":[1]}`), Different},
		{hits("1", `{"_id":"a","_source":{"n":1}}`), hits("1", `{"_id":"a","_source":{"n":2}}`), Different},
		{hits("9", `{"_id":"a"}`), hits("9", `{"_id":"b"}`), Inconclusive},
		{hits("9", `{"_id":"a"}`), hits("8", `{"_id":"a"}`), Different},
		{hits("9", `{"_id":"a","_score":2},{"_id":"b","_score":1}`), hits("9", `{"_id":"c","_score":5},{"_id":"d","_score":4}`), Different},
		{hits("2", `{"_id":"a","_score":2},{"_id":"b","_score":1}`), hits("2", `{"_id":"b","_score":5},{"_id":"a","_score":4}`), Different},
		{hits("9", `{"_id":"a","_score":2},{"_id":"b","_score":1}`), hits("9", `{"_id":"a","_score":0.9},{"_id":"b","_score":0.4}`), Same},
		{refusal, refusal, Rejected},
		{ok(`{}`), refusal, Different},
		{capture.Reply{Status: 401, Body: `{}`}, capture.Reply{Status: 401, Body: `{}`}, Failed},
		{ok(`{}`), capture.Reply{Body: "connection refused"}, Failed},
	} {
		if got := Replies(capture.Read{Method: "GET", Path: "/a/_search"}, c.from, c.to, DefaultTolerance); got.Outcome != c.want {
			t.Errorf("%v against %v is %s (%s), want %s", c.from, c.to, got.Outcome, got.Why, c.want)
		}
	}
}
