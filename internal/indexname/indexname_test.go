package indexname

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAsPattern(t *testing.T) {
	for term, want := range map[string]string{
		"orders": "orders", "_all": "*", "<logs-{now/d}-000001>": "logs-*-000001", "<a-{now/M{yyyy.MM|+12:00}}-b-{now}>": "a-*-b-*",
		`<a\{b\}-{now}>`: "a{b}-*", "<plain>": "plain", ".ds-logs-000001": "logs", ".ds-logs-2024.01.31-000012": "logs", ".ds-x": ".ds-x",
	} {
		if got := AsPattern(term); got != want {
			t.Errorf("%s: got %s, want %s", term, got, want)
		}
	}
}

func TestStreamsOf(t *testing.T) {
	for pattern, want := range map[string]string{
		".ds-logs-*": "logs*", ".ds-logs-0000*": "logs*", ".ds-lo*": "lo*", ".*": "*", ".ds-*": "*",
		"logs*": "", ".kibana*": "", ".ds-a-000001": "",
	} {
		if got := StreamsOf(pattern); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestDateMath(t *testing.T) {
	now := time.Date(2024, time.March, 31, 13, 45, 10, 0, time.UTC)
	for term, want := range map[string]string{
		"<l-{now/d}>": "l-2024.03.31", "<l-{now/M}>": "l-2024.03.01", "<l-{now-1M}>": "l-2024.02.29", "<l-{now/w}>": "l-2024.03.25",
		"<l-{now/M-1M{yyyy.MM}}>": "l-2024.02", "<l-{now/d{yyyy.MM.dd|+12:00}}>": "l-2024.04.01", "<l-{now+y/y{yy-M-d}}>": "l-25-1-1",
		"<l-{now/H{HH.mm|Asia/Kolkata}}>": "l-19.00", "<l-{now{xxxx.ww}}>": "", "<l-{2020||+1d}>": "", "<l-{now{yyyy|Nowhere}}>": "",
	} {
		if got, ok := At(term, now); ok != (want != "") || (ok && got != want) {
			t.Errorf("%s: got %s and %t, want %q", term, got, ok, want)
		}
	}
}

func TestListsFitAndKeepEveryName(t *testing.T) {
	var names []string
	for n := range 1000 {
		names = append(names, fmt.Sprintf("journée-%d", n))
	}
	lists := Lists(names)
	if slices.ContainsFunc(lists, func(list string) bool { return !Fits(list) }) || strings.Join(lists, ",") != strings.Join(names, ",") {
		t.Errorf("got %q", lists)
	}
}
