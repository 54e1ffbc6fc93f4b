package pattern

import (
	"fmt"
	"maps"
	"slices"
	"testing"
)

func TestAutoMasksValues(t *testing.T) {
	mask := maskWith("auto", "")
	for line, want := range map[string]string{
		`10.1.2.3,10.0.0.1 "GET /api/carts?id=7&all=true HTTP/1.1" status: 200`: `<*> "GET <*>" status: <*>`,
		"fetching https://example.org/a/b?q=x, then done":                       "fetching <*>, then done",
		`cannot open C:\Temp\report or /etc/motd: denied`:                       "cannot open <*> or <*>: denied",
		"link aa:bb:cc:dd:ee:ff and fe80::abcd:beef is up over IPv6":            "link <*> and <*> is up over IPv6",
		"totals=15##0##7 flags=deadbeef":                                        "totals=<*> flags=<*>",
		"sent 4100 bytes (4.0 KB) in 3 ms":                                      "sent <*> bytes in <*>",
		"lease ends Sat Mar  1 10:00:00 UTC 2025; May not renew":                "lease ends <*>; May not renew",
		"mail for ana@example.org via mx.example.org, cache.local":              "mail for <*> via <*>",
		"pendingUploads17 on rack-[1-4] and r2[0]":                              "pendingUploads<*> on <*> and <*>",
		"members [3, 4, 5] left":                                                "members [<*>] left",
		"java.io.IOException: closed\n\tat Reader.read":                         "java.io.IOException: closed <*> ⟪java.io.IOException at Reader.read⟫",
		"größe  überschritten:\t12":                                             "größe überschritten: <*>",
		" \n ":                                                                  "",
	} {
		if got := mask(line); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

// printed returns times lines for each word.
func printed(format string, times int, words ...string) []string {
	var lines []string
	for _, word := range words {
		lines = append(lines, slices.Repeat([]string{fmt.Sprintf(format, word)}, times)...)
	}
	return lines
}

func TestAutoMerges(t *testing.T) {
	for name, c := range map[string]struct {
		lines []string
		want  counts
	}{
		"four words are a variable": {
			printed("moved the job to %s today", 2, "oslo", "lima", "pune", "kobe"), counts{"moved the job to <*> today": 8},
		},
		"two are not": {
			printed("the uplink is %s again", 2, "up", "down"), counts{"the uplink is up again": 2, "the uplink is down again": 2},
		},
		"a word joins a variable": {
			printed("lost touch with peer %s", 2, "db7", "gateway"), counts{"lost touch with peer <*>": 4},
		},
		"short messages stay apart": {
			printed("%s ok", 1, "disk", "fan", "power", "link"), counts{"disk ok": 1, "fan ok": 1, "power ok": 1, "link ok": 1},
		},
		"actions stay apart": {
			printed("guest %s by the host", 1, "started", "stopped", "paused", "resumed"),
			counts{"guest started by the host": 1, "guest stopped by the host": 1, "guest paused by the host": 1, "guest resumed by the host": 1},
		},
		"values that change together": {
			printed("login who=%[1]s home=%[1]s ok=yes", 1, "ana", "bo", "cy", "di"), counts{"login who=<*> home=<*> ok=yes": 4},
		},
	} {
		if got := patternsOf("auto", Tuning{}, c.lines); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAutoIgnoresOneStrayLine(t *testing.T) {
	lines := printed("the pool is %s right now", 50, "full", "empty", "busy")
	for _, stray := range []string{"the pool is 7 right now", "the pool is odd right now", "the pool is full right now!", "7 7 7 7 7 7"} {
		found := patternsOf("auto", Tuning{}, append(slices.Clip(lines), stray))
		for _, line := range lines {
			if found[line] != 50 {
				t.Fatalf("%q changes the large groups: %v", stray, found)
			}
		}
	}
}

func TestAutoKeepsIncidentsApart(t *testing.T) {
	mask := maskWith("auto", "")
	for line, want := range map[string]string{
		"request 7 failed\njava.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\n\tat a.B.d(B.java:9)\nCaused by: java.io.IOException: x\n\tat a.Io.lambda$read$0(Io.java:3)": "request <*> failed <*> ⟪java.lang.IllegalStateException, java.io.IOException at a.Io.lambda$read⟫",
		"Traceback (most recent call last):\n  File \"/a/main.py\", line 2, in <module>\n    f()\n  File \"/a/db.py\", line 9, in f\n    raise KeyError(k)\nKeyError: 'x'":         "Traceback (most recent call last): <*> ⟪KeyError at db.py f⟫",
		"panic: boom\n\ngoroutine 7 [running]:\npanic({0x1, 0x2})\n\t/go/panic.go:1\nshop/cart.(*Cart).Add(0xc0)\n\t/a/cart.go:5 +0x1\nmain.main()":                                "panic: boom <*> ⟪at cart.(*Cart).Add⟫",
		"System.NullReferenceException: not set\r\n   at Shop.Cart.Add(Int32 id) in C:\\Cart.cs:line 4\r\n   at Shop.Main()":                                                       "System.NullReferenceException: not set <*> ⟪System.NullReferenceException at Shop.Cart.Add⟫",
		"TypeError: x is undefined\n    at /srv/app/cart.js:10:5\n    at run (node:internal:1:1)":                                                                                  "TypeError: x is undefined <*> ⟪TypeError at cart.js⟫",
		"two\nplain lines":                   "two <*>",
		"用户100登录成功":                          "用户<*>登录成功",
		"ジョブ42がタイムアウトしました":                   "ジョブ<*>がタイムアウトしました",
		`{"z": 1, "a": {"y": "on", "b": 2}}`: `{"a": {"b": <*>, "y": "on"}, "z": <*>}`,
	} {
		if got := mask(line); got != want {
			t.Errorf("%q is %q, want %q", line, got, want)
		}
	}
	var traces []string
	for _, kind := range []string{"Key", "Value", "Index", "Type", "Name"} {
		traces = append(traces, "the job could not be run\n  File \"a.py\", line 1, in f\n"+kind+"Error: x")
	}
	if found := patternsOf("auto", Tuning{}, traces); len(found) != len(traces) {
		t.Errorf("exceptions were merged: %v", found)
	}
}
