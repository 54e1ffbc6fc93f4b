package pattern

import (
	"regexp"
	"slices"
	"strings"
)

// The origin of a stack trace stands between these, as one piece that never varies.
const originStart, originEnd = "⟪", "⟫"

var (
	// Java, .NET and Node.js print the frame that threw first, after "at".
	atFrame     = regexp.MustCompile(`^\s+at\s+(?:async |new )?([^\s(]+)`)
	pythonFrame = regexp.MustCompile(`^\s+File "([^"]*)", line \d+(?:, in (\S+))?`)
	goFrame     = regexp.MustCompile(`^(\S+)\([^()]*\)$`)
	// An exception's type starts a line, or else is named like one.
	leadingType = regexp.MustCompile(`^([A-Za-z_][\w.$]*)(?::|$)`)
	namedType   = regexp.MustCompile(`[\w.$]*(?:Exception|Error|Throwable)\b`)
	numbering   = regexp.MustCompile(`(:\d+)+$|\$\$Lambda.*|\$\d+`)
)

// originOf returns the exception types in a stack trace, and the frame that threw. It is empty for other text.
func originOf(text string) string {
	var types []string
	var frame, heading string
	inGoroutine, inPython, framed := false, false, false
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if found := pythonFrame.FindStringSubmatch(line); found != nil {
			frame, inPython = strings.TrimSpace(lastOfPath(found[1])+" "+found[2]), true
		} else if found := atFrame.FindStringSubmatch(line); found != nil && strings.ContainsAny(line, "./(") {
			if !framed { // each cause has frames of its own, and the last cause is the root
				frame, framed, types = lastOfPath(numbering.ReplaceAllString(found[1], "")), true, append(types, heading)
			}
		} else if strings.HasPrefix(line, "goroutine ") {
			if frame != "" {
				break
			}
			inGoroutine = true
		} else if found := goFrame.FindStringSubmatch(line); inGoroutine && found != nil {
			if name := found[1]; frame == "" && name != "panic" && !strings.HasPrefix(name, "runtime") {
				frame = lastOfPath(name)
			}
		} else if name := exceptionIn(line); name != "" && inPython && !isSpace(line[0]) {
			types, inPython = append(types, name), false
		} else if name != "" && (!framed || strings.HasPrefix(line, "Caused by")) {
			if heading == "" || framed || namedType.MatchString(name) {
				heading, framed = name, false
			}
		}
	}
	if frame == "" {
		return ""
	}
	types = slices.Compact(slices.DeleteFunc(types, func(name string) bool { return name == "" }))
	return strings.TrimSpace(strings.Join(types, ", ") + " at " + frame)
}

func exceptionIn(line string) string {
	if found := leadingType.FindStringSubmatch(line); found != nil && (strings.Contains(found[1], ".") || !namedType.MatchString(line[len(found[1]):])) {
		return found[1]
	}
	return namedType.FindString(line)
}

func lastOfPath(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }
