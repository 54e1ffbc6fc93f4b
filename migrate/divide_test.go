package migrate

import (
	"fmt"
	"testing"
)

func TestLongListsOfIndicesBecomePatterns(t *testing.T) {
	r, err := routerWith(t, "[{index: 'logs-2024-12-31', cluster: upstream}, {index: 'logs-2023*,logs-2024-12*', cluster: new}]")
	if err != nil {
		t.Fatal(err)
	}
	var found []match
	for day := range 365 {
		for _, year := range []int{2023, 2025} {
			name := fmt.Sprintf("logs-%d-%03d", year, day)
			found = append(found, match{name: name, indices: []string{name}})
		}
	}
	for _, name := range []string{"logs-2024-12-30", "logs-2024-12-31"} {
		found = append(found, match{name: name, indices: []string{name}})
	}
	by := resolver{Router: r, routes: *r.routes.Load(), placeOf: primaryPlace}
	for on, want := range map[string]string{Upstream: "logs-*,-logs-2023*,-logs-2024-12-30", "new": "logs-2023*,logs-2024-12-30"} {
		if got := by.shareOf(place{cluster: on}, "logs-*", found, nil).expression(); got != want {
			t.Errorf("%s reads %.200s, want %s", on, got, want)
		}
	}
}
