package security

import (
	"net/http"
	"testing"
)

// maskedFilters go by the values that the caller sees, with and without a rule on documents.
func (s *secured) maskedFilters(t *testing.T) {
	const masks = `"masked_fields": ["card::/4111/::XXXX", "body"]`
	for name, rules := range map[string][]string{"veiled": {masks}, "veiledred": {masks, onlyRed}} {
		as := s.user(t, name, fullRights, rules...)
		expect(t, as, "source=people | where card = 'XXXX-0003' | fields id", "[[3]]")
		expect(t, as, "source=people | where card = '4111-0003' | fields id", "[]")
		expect(t, as, "source=people | where like(card, 'XXXX-000%') and id < 1 | stats count()", "[[1]]")
		expect(t, as, "source=people | where card != 'XXXX-0003' and id = 3 | stats count()", "[[0]]")
		expect(t, as, "source=people | where team = 'red' | stats count()", "[[10]]")
	}
}

// partialViews must not vouch for what they hide: a caller under rules looks first, and one without them after.
func (s *secured) partialViews(t *testing.T) {
	for name, rule := range map[string]string{
		"somedocs": `"dls": "{\"term\": {\"id\": 1}}"`, "somefields": `"fls": ["~tag"]`, "somemasks": `"masked_fields": ["tag::/.+/::x"]`,
	} {
		index := "tags-" + name
		s.Admin.Load(t, index, 1, `{"properties": {"id": {"type": "long"}, "tag": {"type": "keyword", "ignore_above": 5},
			"other": {"type": "keyword", "ignore_above": 5}}}`,
			[]string{
				`{"id": 1, "tag": "ok", "other": "a"}`, `{"id": 2, "tag": ["ok", "too long"], "other": "b"}`, `{"id": 1, "other": "a"}`,
			})
		as := s.user(t, name, fullRights).Uncached()
		role := func(rule string) {
			s.Configure(t, http.MethodPut, "roles/"+name,
				`{"index_permissions": [{`+rule+`"index_patterns": ["`+index+`"], "allowed_actions": [`+fullRights+`]}]}`)
		}
		role(rule + ",")
		for range 2 {
			expect(t, as, "source="+index+" | stats count() by other | head 1", `[[2,"a"]]`)
			as.PPL(t, "source="+index+" | stats count() by tag")
		}
		role("")
		const tags = " | where isnotnull(id) | stats count() by tag"
		s.Configure(t, http.MethodPut, "internalusers/everything",
			map[string]any{"password": password, "opendistro_security_roles": []string{"readall"}})
		for _, reader := range []string{name, "everything"} {
			expect(t, s.proxy.As(reader, password).Uncached(), "source="+index+tags, `[[1,null],[2,"ok"],[1,"too long"]]`)
		}
	}
}
