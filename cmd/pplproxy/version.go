package main

import (
	_ "embed"
	"runtime/debug"
	"strings"
)

// release is in a file, so that every way to build has it, with or without tags.
//
//go:embed VERSION
var release string

func init() {
	var build []debug.BuildSetting
	if info, ok := debug.ReadBuildInfo(); ok {
		build = info.Settings
	}
	root.Version = versionOf(strings.TrimSpace(release), build)
}

// versionOf adds the commit, if the build knows it: 1.2.3+4f3904e, or 1.2.3+4f3904e.dirty with changes.
func versionOf(release string, build []debug.BuildSetting) string {
	const shortHash = 7
	settings := map[string]string{}
	for _, setting := range build {
		settings[setting.Key] = setting.Value
	}
	commit := settings["vcs.revision"]
	if len(commit) < shortHash {
		return release
	}
	version := release + "+" + commit[:shortHash]
	if settings["vcs.modified"] == "true" {
		version += ".dirty"
	}
	return version
}
