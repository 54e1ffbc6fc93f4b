package migrate

import (
	"context"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"pplproxy/cluster"
	"pplproxy/migrate/capture"
)

func routerWith(t *testing.T, text string) (*Router, error) {
	var given []Route
	if err := yaml.Unmarshal([]byte(text), &given); err != nil {
		t.Fatal(err)
	}
	r := NewRouter(t.Context(), Options{Clusters: cluster.Set{"": {}, "new": {}}})
	return r, r.SetRoutes(given)
}

func TestWrongRoutesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{index: a}":                  "needs cluster",
		"{cluster: new}":              "not a lower-case name",
		"{index: Logs, cluster: new}": "not a lower-case name",
		"{index: a, both: [new]}":     "two different",
		"{index: a, both: [new, upstream], winner: last_row}":       "first_row or version",
		"{index: a, both: [new, upstream], winner: version}":        "go together",
		"{index: a, cluster: new, shadow: new}":                     "another cluster",
		"{index: a, shadow: new, sample: 10}":                       "from 0 to 1",
		"{index: 'a*', cluster: new}, {index: 'ab*', cluster: new}": "never apply",
	} {
		if _, err := routerWith(t, "["+text+"]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestCandidates(t *testing.T) {
	r, err := routerWith(t, "[{index: 'logs-2024*, orders', cluster: new}, {index: '*-eu', cluster: new}]")
	if err != nil {
		t.Fatal(err)
	}
	for term, want := range map[string]string{
		"orders": "orders", "order": "*", "logs-2024-*": "logs-2024*", "logs-*": "logs-2024* *-eu *",
		"logs-2023*-us": "*",
		"o*s":           "orders *", "_all": "logs-2024* orders *-eu *", ".ds-orders-000001": "orders", "remote:orders": "*",
		"<logs-2024{now/d}>": "logs-2024*",
	} {
		var got []string
		for _, route := range (resolver{Router: r, routes: *r.routes.Load()}).candidatesOf("", term) {
			got = append(got, route.Index)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s may take %v, want %s", term, got, want)
		}
	}
}

func TestAStuckShadowHoldsNoRequestUp(t *testing.T) {
	s, started, route := startShadows(t.Context(), 1, nil, func(string, string) {}), make(chan struct{}, 100), &Route{Index: "a"}
	read := shadowRead{route: route, primary: func() capture.Reply { return capture.Reply{} }, repeat: func(ctx context.Context) capture.Reply {
		started <- struct{}{}
		<-ctx.Done()
		return capture.Reply{}
	}}
	s.offer(read)
	<-started
	for range shadowQueue + 5 {
		s.offer(read)
	}
	if got := s.countsOf(route)[dropped]; got != 5 {
		t.Errorf("dropped %d", got)
	}
}
