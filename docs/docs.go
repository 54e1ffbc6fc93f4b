// Package docs holds the manual. The pages about commands are built into the binary, for the prompt's help.
package docs

import "embed"

// Commands has the pages that describe PPL's commands.
//
//go:embed commands/*.md patterns.md spath.md
var Commands embed.FS
