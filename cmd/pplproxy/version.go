package main

import (
	"cmp"
	"runtime/debug"
)

// version is set for a release, with -ldflags "-X main.version=1.2.3".
var version string

func init() {
	var built string // from version control
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	root.Version = cmp.Or(version, built, "(devel)")
}
