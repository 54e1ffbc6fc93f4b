package security

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

// keptColumns has one user make columns, slices and a costly answer, and others ask after that.
func (s *secured) keptColumns(t *testing.T) {
	var documents []string
	for id := range 12 {
		documents = append(documents, fmt.Sprintf(`{"@timestamp": %d, "team": "%s", "salary": %d, "card": "4111-%d", "extra": {"pin": "pin%d"}}`,
			1_700_000_000_000+id*60_000, []string{"red", "blue"}[id%2], 77_000+id, id, id))
	}
	const common = `"@timestamp": {"type": "date"}, "team": {"type": "keyword"}, "card": {"type": "keyword"},
		"extra": {"type": "object", "dynamic": false}`
	s.Admin.Load(t, "wages-1", 1, `{"properties": {`+common+`, "salary": {"type": "long"}}}`, documents[:6])
	s.Admin.Load(t, "wages-2", 1, `{"properties": {`+common+`, "salary": {"type": "long"}}}`, documents[6:])
	// The rule is on one index alone, so the user's table still has every field.
	restrict := func(name, rule string) {
		rights := `"allowed_actions": [` + harness.PluginRights + `]`
		s.Configure(t, http.MethodPut, "roles/"+name,
			`{"index_permissions": [{"index_patterns": ["wages-1"], `+rule+rights+`}, {"index_patterns": ["wages-2"], `+rights+`}]}`)
	}
	user := func(name, rule string) harness.Endpoint {
		as := s.user(t, name, harness.PluginRights)
		restrict(name, rule)
		return as
	}
	check := func(as harness.Endpoint, query, strategy, want string) {
		t.Helper()
		got, fresh := as.PPL(t, query, "strategy="+strategy), as.Uncached().PPL(t, query, "pushdown=false")
		status := got.Header.Get("Cache-Status")
		if got.Status != http.StatusOK || got.Get("datarows").Raw != fresh.Get("datarows").Raw || !strings.Contains(status, want) {
			t.Errorf("%s: %s, want %s\n got %s\nwant %s", query, status, want, got.Body, fresh.Body)
		}
	}
	asked := 0
	ask := func(as harness.Endpoint, steps, strategy, want string) {
		t.Helper()
		asked++
		check(as, fmt.Sprintf("source=wages-* | %s | head %d", steps, 100+asked), strategy, want) // which no stored answer has
	}
	const rows, totals = "fields team, salary, card", "stats sum(salary) by card"
	first := user("clerk", "")
	const stored = "source=wages-* | " + rows
	check(first, stored, "keptColumns", "they had 0 of 12")
	ask(first, totals, "timeSlices", "reused 0 of 12")
	for _, as := range []harness.Endpoint{user("clerk-twin", ""), first.With("Cookie", "session=2")} {
		check(as, stored, "keptColumns", "hit")
		ask(as, rows, "keptColumns", "they had 12 of 12")
		ask(as, totals, "timeSlices", "reused 12 of 12")
	}
	for i, c := range []struct{ rule, columns, slices string }{
		{onlyRed, "document-rules", "document-rules"}, {maskedCard, "masking", "masking"}, {noSalary, "they had 6 of 12", "reused 6 of 12"},
	} {
		other := user(fmt.Sprint("clerk-", i), c.rule+",")
		check(other, stored, "keptColumns", c.columns)
		ask(other, totals, "timeSlices", c.slices)
		ask(first, rows, "keptColumns", "kept columns")
		ask(first, totals, "timeSlices", "reused")
		restrict("clerk", c.rule+",")
		ask(first, rows, "keptColumns", "")
		restrict("clerk", "")
	}
	ask(first, "fields extra", "keptColumns", "unmapped-fields-under-security")

	// A field that is hidden after the proxy has read its mapping must not come along as nulls.
	s.Admin.Load(t, "wages-1b", 1, `{"properties": {`+common+`, "salary": {"type": "long"}}}`, documents)
	s.Admin.Must(t, http.MethodPut, "/wages-1b/_mapping", `{"properties": {`+manyFields()+`"last": {"type": "long"}}}`)
	allow := func(rule string) {
		s.Configure(t, http.MethodPut, "roles/clerk",
			`{"index_permissions": [{"index_patterns": ["wages-1b"], `+rule+`"allowed_actions": [`+fullRights+`]}]}`)
	}
	allow("")
	first.Uncached().PPL(t, "source=wages-1b | fields team")
	allow(noSalary + ",")
	first.PPL(t, "source=wages-1b | fields team", "strategy=keptColumns")
	allow("")
	if reply := first.PPL(t, "source=wages-1b | stats sum(salary)", "strategy=keptColumns"); reply.Get("datarows").Raw != "[[924066]]" {
		t.Errorf("got %s %s", reply.Header.Get("Cache-Status"), reply.Body)
	}

	s.Configure(t, http.MethodPut, "roles/clerk", `{"index_permissions": []}`)
	if reply := first.PPL(t, "source=wages-2 | "+rows, "strategy=keptColumns"); reply.Status != http.StatusForbidden {
		t.Errorf("a user without rights gets %s", reply.Body)
	}
}

// manyFields makes a mapping so large that only the fields in use are checked.
func manyFields() string {
	var fields strings.Builder
	for i := range 800 {
		fmt.Fprintf(&fields, `"field_number_%d": {"type": "keyword", "ignore_above": 1024}, `, i)
	}
	return fields.String()
}
