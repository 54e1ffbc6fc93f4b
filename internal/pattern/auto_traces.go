package pattern

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// The origin of a stack trace stands between these, as one piece that never varies.
const originStart, originEnd = "⟪", "⟫"

// originOf returns the exception types in a stack trace, and the frames that threw. It is empty for other text.
func originOf(text string) string {
	var lines []traceLine
	for line := range strings.Lines(text) {
		lines = append(lines, traceLineOf(line))
	}
	var t trace
	for i := 0; i < len(lines) && !t.ended; i++ {
		var next traceLine
		if i+1 < len(lines) {
			next = lines[i+1]
		}
		if f, ok := t.frameAt(lines[i], next); ok {
			t.addFrame(f, lines[i].indent)
			if f.hasSecondLine {
				i++
			}
		} else {
			t.addProse(lines[i])
		}
	}
	return t.origin()
}

// traceLine is a line without its indentation, of which the bars beside a nested trace are a part.
type traceLine struct {
	text   string
	indent int
}

func traceLineOf(line string) traceLine {
	const longest = 2000 // of which a frame or a type is the start
	text := strings.TrimLeft(line, " \t|│\u00a0")
	return traceLine{text: strings.TrimRight(text[:min(len(text), longest)], " \r\n"), indent: len(line) - len(text)}
}

// trace is what has been read of one. It has a section for each cause: a heading and frames.
type trace struct {
	types, frames []string
	// heading is the type that the coming frames belong to.
	heading string
	// thrower is the frame that threw in the current section, and indent that of the section's frames.
	thrower frame
	indent  int
	// goroutines counts those of a dump. Only the first one failed.
	goroutines int
	ended      bool
}

func (t *trace) frameAt(line, next traceLine) (frame, bool) {
	switch {
	case t.thrower.innermostLast && line.indent > t.indent:
		return frame{}, false // source code
	case !t.thrower.innermostLast && t.thrower.name != "" && t.indent > 0 && line.indent >= t.indent:
		return frame{}, false // only its callers follow
	}
	return frameAt(line, next)
}

func (t *trace) addFrame(f frame, indent int) {
	switch {
	case f.name == "panic":
		t.thrower = frame{} // the frames above recovered from it
	case f.innermostLast, (t.thrower.name == "" || t.thrower.isFile) && !f.isRuntime():
		t.thrower = f
		t.indent = indent
		t.heading = cmp.Or(t.heading, f.exception)
	}
}

func (t *trace) addProse(line traceLine) {
	if strings.HasPrefix(line.text, "goroutine ") {
		t.goroutines++
		t.ended = t.goroutines > 1 && t.thrower.name != ""
		return
	}
	if t.thrower.name != "" && line.indent >= t.indent {
		return
	}
	name, certain := exceptionIn(line.text)
	switch {
	case name == "":
	case t.thrower.innermostLast:
		// The type follows its frames. A group's frames only say where its members were collected.
		t.types = append(t.types, name)
		if !strings.HasSuffix(name, "ExceptionGroup") {
			t.frames = append(t.frames, t.thrower.name)
		}
		t.thrower = frame{}
		t.heading = ""
	case !certain:
	case t.thrower.name != "":
		// Each cause has frames of its own, and the last cause is the root.
		t.endSection()
		t.heading = name
	case len(t.types) == 0:
		t.heading = name
	}
}

func (t *trace) endSection() {
	if t.heading != "" && !t.thrower.innermostLast {
		t.types = append(t.types, t.heading)
	}
	if t.thrower.innermostLast {
		t.frames = append(t.frames, t.thrower.name)
	} else if t.thrower.name != "" {
		t.frames = []string{t.thrower.name}
	}
	t.thrower = frame{}
}

func (t *trace) origin() string {
	t.endSection()
	if len(t.frames) == 0 && len(t.types) == 0 || len(t.frames) == 0 && t.indent == 0 {
		return ""
	}
	origin := strings.Join(distinct(t.types), ", ")
	if len(t.frames) > 0 {
		origin += " at " + strings.Join(distinct(t.frames), ", ")
	}
	return strings.TrimSpace(origin)
}

// distinct keeps the first of each name, and no more than tell traces apart.
func distinct(names []string) (kept []string) {
	const most = 8
	for _, name := range names {
		if len(kept) < most && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

var (
	// An exception's type starts a line, or is named like one, or is a qualified class before its message.
	leadingType   = regexp.MustCompile(`^([\pL_][\pL\pN_.$]*)(?::|$)`)
	namedType     = regexp.MustCompile(`(?:[\w$]+(?:\.|::|\\))*[\w$]*(?:Exception|Error|Throwable)\b`)
	qualifiedType = regexp.MustCompile(`(?:^|[\s(])((?:[\pL_][\pL\pN_]*(?:\.|::|\\))+\p{Lu}[\pL\pN_$]*)(?:: |:?$|\)$)`)
)

// exceptionIn is not certain of a lone word such as Timeout.
func exceptionIn(line string) (name string, certain bool) {
	if _, inner, ok := strings.Cut(line, "---> "); ok { // .NET names the root cause last, and prints its frames first
		return exceptionIn(inner)
	}
	if found := leadingType.FindStringSubmatch(line); found != nil {
		name = found[1]
	}
	if namedType.MatchString(name) || qualifiedType.MatchString(name) {
		return name, true
	}
	named, qualified := namedType.FindStringIndex(line), qualifiedType.FindStringSubmatchIndex(line)
	switch {
	case qualified != nil && (named == nil || qualified[2] <= named[0] || !strings.ContainsAny(line[named[0]:named[1]], `.:\`)):
		return line[qualified[2]:qualified[3]], true
	case named != nil:
		return line[named[0]:named[1]], true
	}
	return name, false
}
