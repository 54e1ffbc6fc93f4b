package pattern

import (
	"regexp"
	"strings"
)

// frame is one call in a stack trace.
type frame struct {
	// name has no line number, address or argument, so it is the same in each trace that the call is in.
	name string
	// exception is set where the frame's line names it too.
	exception string
	// innermostLast is set where a trace ends with the frame that threw.
	innermostLast bool
	hasSecondLine bool
	// isFile is set for a place that stands in until a function is named.
	isFile bool
}

// A frame is known by its shape: a call or a place in a source file. The word before it, such as "at", may be in any language.
const (
	symbol   = `[\pL_$<][^\s()]*`
	filePath = `[^\s()"',@]*[^\s()"',@.]\.[a-zA-Z]\w{0,5}`
	place    = `(` + filePath + `)(?::\d+|\(\d+\)|,? line \d+)`
)

var (
	quotedFileFrame = regexp.MustCompile(`^\pL+ "([^"]*)", \pL+ \d+(?:, \pL+ (\S+))?`)
	// A function on one line and its place on the next, as in Go and Rust.
	loneFunction = regexp.MustCompile(`^(?:\d+: +(?:0x\w+ - )?(\S.*)|(\S+?)(?:\([^()]*\))?)$`)
	lonePlace    = regexp.MustCompile(`^(?:\pL+ )?(?:[a-zA-Z]:)?[^:()]*\.\w+(?::\d+)+(?: \+0x\w+.*)?$`)
	atFrame      = regexp.MustCompile(`^at\s+(?:async |new )?([^\s(]+)`)
	callFrame    = regexp.MustCompile(`^(?:[\pL\pM]+ ?:?\s+){1,2}(` + symbol + `\.[^\s().]+) ?\([^()]*\)(?:$| .*\d)`)
	numbered     = regexp.MustCompile(`^#\d+\s+(?:0x\w+ \pL+ )?`)
	placed       = regexp.MustCompile(place + `(?::\d+)?`)
	placeFirst   = regexp.MustCompile(`^\S*@` + place + `(?::\d+)?$|^` + place + `:in `)
	panicPlace   = regexp.MustCompile(`panicked at .*?` + place)
	// The function near a place is quoted, or called, or has its arity or a URL after it.
	functionName = regexp.MustCompile("[`']([^`']+)'|(" + symbol + `)(?: ?\(|/\d+$|@)`)
	typeAtEnd    = regexp.MustCompile(`\((\p{Lu}[\w:]*)\)$`)
	numbering    = regexp.MustCompile(`(:\d+)+$|\$\$Lambda.*|\$\d+|::h[0-9a-f]{16}$|<0x\w+>`)
	generated    = regexp.MustCompile(`(Accessor|\$Proxy|CGLIB\$\$|\$\$)[0-9a-f]+`)
	runtimeFrame = regexp.MustCompile(`^(?:runtime[./]|debug\.(?:Print)?Stack$|(?:<|<\w+ as )?(?:std|core|alloc)::|` +
		`_*rust_|__rustc|__GI_|(?:abort|raise)$)`)
)

func frameAt(line, next traceLine) (frame, bool) {
	text := line.text
	if found := quotedFileFrame.FindStringSubmatch(text); found != nil {
		return frame{name: strings.TrimSpace(lastOfPath(found[1]) + " " + found[2]), innermostLast: true}, true
	}
	if next.text != "" && strings.Trim(next.text, "^~") == "" {
		return frame{}, false // source code, with a mark under the fault
	}
	if found := loneFunction.FindStringSubmatch(text); found != nil && next.indent > line.indent && lonePlace.MatchString(next.text) {
		if function := found[1] + found[2]; found[1] != "" || !strings.HasPrefix(next.text, "at ") {
			return frame{name: frameName(function), hasSecondLine: true}, true
		}
	}
	if found := atFrame.FindStringSubmatch(text); found != nil && line.indent > 0 && strings.ContainsAny(text, "./(") {
		return frame{name: frameName(found[1])}, true
	}
	if found := callFrame.FindStringSubmatch(text); found != nil && line.indent > 0 {
		return frame{name: frameName(found[1])}, true
	}
	if found := panicPlace.FindStringSubmatch(text); found != nil {
		return frame{name: found[1], isFile: true}, true
	}
	return placedFrame(line)
}

// placedFrame reads a line that is indented, numbered or led by a place, and has a function somewhere beside its place.
func placedFrame(line traceLine) (frame, bool) {
	text := numbered.ReplaceAllString(line.text, "")
	at := placed.FindStringSubmatchIndex(text)
	if at == nil || (line.indent == 0 && text == line.text && !placeFirst.MatchString(text)) {
		return frame{}, false
	}
	f := frame{name: lastOfPath(text[at[2]:at[3]])}
	if found := functionName.FindStringSubmatch(text[:at[0]] + " " + text[at[1]:]); found != nil {
		function := frameName(found[1] + found[2])
		if found[1] != "" {
			function = f.name + " " + function
		}
		f.name = function // the place beside a call may be its caller's
	} else if function, _, ok := strings.Cut(text, "@"); ok && function != "" {
		f.name = frameName(function)
	}
	if found := typeAtEnd.FindStringSubmatch(text); found != nil {
		f.exception = found[1]
	}
	return f, true
}

func frameName(function string) string {
	if strings.HasPrefix(function, "runtime/") {
		return function
	}
	return lastOfPath(numbering.ReplaceAllString(generated.ReplaceAllString(function, "$1"), ""))
}

// isRuntime is true for the frames that raise or print every failure.
func (f frame) isRuntime() bool { return runtimeFrame.MatchString(f.name) }

func lastOfPath(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }
