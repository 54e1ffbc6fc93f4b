package migration

import (
	"strings"
	"testing"
)

func (c clusters) tailThroughASwitch(t *testing.T) {
	s := c.scene(t, "")
	s.must(c.old, "PUT /~logs/_doc/0?refresh", `{"n":0}`)
	tail := s.proxy.Follow(t, s.expand("source=~logs"))
	s.startMove()
	s.must(s.proxy.Endpoint, "PUT /~logs/_doc/1?refresh", `{"n":1}`)
	tail.Expect(1, 1)
	s.must(s.proxy.Endpoint, "POST /_pplproxy/moves/~m/switch", "")
	if last := tail.Row(); !strings.Contains(last.Get("error").Raw, "now served by the cluster new") {
		t.Errorf("the tail of a moved index gave %s", last.Raw)
	}

	tail = s.proxy.Follow(t, s.expand("source=~logs"))
	s.must(s.proxy.Endpoint, "DELETE /_pplproxy/moves/~m", "")
	s.must(s.proxy.Endpoint, "PUT /~logs/_doc/2?refresh", `{"n":2}`)
	tail.Expect(2, 2)
}
