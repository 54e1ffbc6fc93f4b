package config

import "testing"

// FuzzFile holds that any file gives a usable config or an error.
func FuzzFile(f *testing.F) {
	f.Add("version: 1\nupstream: http://node:9200\nlimits:\n  memory: 2MiB\n  queue_time: 5s\ntables: [a*, b]\n")
	f.Add("upstream: &u x\nlisten: *u\nconnection: {credentials: service, username: \"me\"}\ntraces.sample_ratio: 0.5\n---\n")
	f.Add("\xff\xfeu\x00p\x00s\x00t\x00r\x00e\x00a\x00m\x00:\x00 \x00x\x00\r\x00\n\x00")
	f.Add("upstream: x\nlimits: &a {<<: *a}\nclusters: &b {old: *b}\ntrusted_proxies: &c [*c]")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := loadText(t, text); err == nil && (c.Upstream == "" || c.PageSize < 1 || c.Limits.Memory < 0) {
			t.Errorf("accepted %+v", c)
		}
	})
}
