package regex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	lineEnds = "\n\r\u0085\u2028\u2029"
	maxDepth = 200
	// maxTranslation bounds the growth from spelling out Unicode classes.
	maxTranslation = 4 << 20
)

// anchorUse says how far a pattern depends on what ends a line.
type anchorUse int

const (
	noLineAnchors anchorUse = iota
	lastLine
	everyLine
)

// translator rewrites Java's syntax for both engines at once. It spells out
// classes, case folding and flags, and numbers all groups, so that neither
// engine's own reading of those matters. It keeps the first fault.
type translator struct {
	rest  string
	flags string // the letters in force
	depth int
	fault string

	// If backtracks is set, linear matches more than general does, and only shows what a match needs.
	linear, general strings.Builder
	backtracks      bool
	anchors         anchorUse
	names           []string // by group number
}

func translate(source string) (*translator, error) {
	t := &translator{rest: expandQuotes(source), names: []string{""}}
	t.sequence()
	if t.rest != "" {
		t.fail("a ) has no matching (")
	}
	if t.fault != "" {
		return nil, invalid(source, t.fault)
	}
	return t, nil
}

// expandQuotes turns \Q...\E into escaped characters.
func expandQuotes(source string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(source, `\`)
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(after, "Q"):
			var quoted string
			quoted, source, _ = strings.Cut(after[1:], `\E`)
			for _, r := range quoted {
				fmt.Fprintf(&out, `\x{%x}`, r)
			}
		default:
			length := min(1, len(after))
			out.WriteString(`\` + after[:length])
			source = after[length:]
		}
	}
}

func (t *translator) fail(format string, args ...any) {
	if t.fault == "" {
		t.fault = fmt.Sprintf(format, args...)
	}
	t.rest = ""
}

func (t *translator) has(flag byte) bool { return strings.IndexByte(t.flags, flag) >= 0 }

func (t *translator) accept(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	if size == 0 {
		t.fail("it ends too early")
	}
	return r
}

func (t *translator) until(end string) string {
	text, rest, found := strings.Cut(t.rest, end)
	t.rest = rest
	if !found {
		t.fail("a %s is missing", end)
	}
	return text
}

func (t *translator) emit(both string) { t.emitEach(both, both) }

func (t *translator) emitEach(linear, general string) {
	t.linear.WriteString(linear)
	t.general.WriteString(general)
	if t.general.Len() > maxTranslation {
		t.fail("it is too large")
	}
}

func (t *translator) emitBacktracking(looser, general string) {
	t.backtracks = true
	t.emitEach(looser, general)
}

const anyText = `(?:[\s\S]*)`

func (t *translator) skipComments() {
	for t.has('x') {
		t.rest = strings.TrimLeft(t.rest, " \t\n\v\f\r")
		if !t.accept("#") {
			return
		}
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	}
}

func (t *translator) descend() {
	if t.depth++; t.depth > maxDepth {
		t.fail("it is nested too deeply")
	}
}

// sequence reads up to a closing parenthesis or the end.
func (t *translator) sequence() {
	for t.skipComments(); t.rest != "" && t.rest[0] != ')'; t.skipComments() {
		switch r := t.next(); r {
		case '|':
			t.emit("|")
			continue
		case '(':
			if !t.group() {
				continue
			}
		case '[':
			t.emit(t.class().String())
		case '.':
			t.emit(t.dot().String())
		case '^':
			t.lineStart()
		case '$':
			t.lineEnd(t.has('m'))
		case '\\':
			t.escape()
		case '*', '+', '?', '{':
			t.fail("%c has nothing to repeat", r)
		default:
			t.emit(t.folded(span(r, r)).String())
		}
		t.quantifier()
	}
}

var repetition = regexp.MustCompile(`^(?:[*+?]|\{(\d{1,9})(?:,(\d{0,9}))?\})`)

func (t *translator) quantifier() {
	t.skipComments()
	if t.rest == "" || strings.IndexByte("*+?{", t.rest[0]) < 0 {
		return
	}
	match := repetition.FindStringSubmatch(t.rest)
	if match == nil {
		t.fail(`{ does not start a count; write \{ for a brace`)
		return
	}
	least, _ := strconv.Atoi(match[1])
	if most, err := strconv.Atoi(match[2]); err == nil && most < least {
		t.fail("the counts in %s are in the wrong order", match[0])
		return
	}
	t.accept(match[0])
	t.emit(match[0])
	if t.accept("?") {
		t.emit("?")
	} else if t.accept("+") {
		t.emitBacktracking("", "+")
	}
}

// group reads what follows "(", and is false if that only set flags.
func (t *translator) group() bool {
	outer := t.flags
	opener := slices.IndexFunc(backtrackingGroups, t.accept)
	closer := ")"
	switch {
	case opener >= 0 && backtrackingGroups[opener] == "?>":
		t.emitBacktracking("(?:", "(?>")
	case opener >= 0:
		t.emitBacktracking("(?:(?:", "("+backtrackingGroups[opener])
		closer = "){0})" // it takes no text
	case t.accept("?<"), t.accept("?P<"):
		t.capture(t.groupName())
	case !t.accept("?"):
		t.capture("")
	case t.setFlags():
		t.emit("(?:")
	default:
		return false
	}
	t.descend()
	t.sequence()
	if !t.accept(")") {
		t.fail("a ( is never closed")
	}
	t.emitEach(closer, ")")
	t.flags = outer
	t.depth--
	return true
}

var (
	backtrackingGroups = []string{"?=", "?!", "?<=", "?<!", "?>"}
	validGroupName     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
)

func (t *translator) groupName() string {
	name := t.until(">")
	if !validGroupName.MatchString(name) {
		t.fail("the group name %q must be a letter followed by letters, digits and underscores", name)
	} else if slices.Contains(t.names, name) {
		t.fail("two groups are called %q", name)
	}
	return name
}

func (t *translator) capture(name string) {
	t.names = append(t.names, name)
	t.emit("(")
}

// setFlags reads the likes of "i-s)" or "i:", and is true for the latter.
func (t *translator) setFlags() bool {
	for on := true; t.fault == ""; {
		switch r := t.next(); {
		case r == ':' || r == ')':
			return r == ':'
		case r == '-':
			on = false
		case !strings.ContainsRune("idmsuxU", r):
			t.fail("(?%c is not a known kind of group or flag", r)
		default:
			t.flags = strings.ReplaceAll(t.flags, string(r), "")
			if on {
				t.flags += string(r)
			}
		}
	}
	return false
}

func (t *translator) terminators() runeSet {
	if t.has('d') {
		return setOf("\n")
	}
	return setOf(lineEnds)
}

func (t *translator) dot() runeSet {
	if t.has('s') {
		return span(0, unicode.MaxRune)
	}
	return t.terminators().negated()
}

// outsideCRLF keeps an anchor from matching between the two halves of one line end.
func (t *translator) outsideCRLF() string {
	if t.has('d') {
		return ""
	}
	return `(?!(?<=\r)\n)`
}

func (t *translator) lineStart() {
	if !t.has('m') {
		t.emit(`(?:\A)`)
		return
	}
	t.anchors = everyLine
	t.emitEach(`(?m:^)`, `(?:(?<!`+t.terminators().negated().String()+`)(?!\z)`+t.outsideCRLF()+`)`)
}

func (t *translator) lineEnd(multiline bool) {
	end := t.terminators().String()
	if multiline {
		t.anchors = everyLine
		t.emitEach(`(?m:$)`, `(?:(?=`+end+`|\z)`+t.outsideCRLF()+`)`)
		return
	}
	if !t.has('d') {
		end = `\r\n|` + end
	}
	t.anchors = max(t.anchors, lastLine)
	t.emitEach(`(?:\z)`, `(?:(?=(?:`+end+`)?\z)`+t.outsideCRLF()+`)`)
}

// escape reads what follows a backslash outside a class.
func (t *translator) escape() {
	switch {
	case t.accept("A"):
		t.emit(`(?:\A)`)
	case t.accept("z"):
		t.emit(`(?:\z)`)
	case t.accept("Z"):
		t.lineEnd(false)
	case t.accept("G"):
		t.emitBacktracking(`(?:)`, `\G`)
	case t.accept("X"):
		t.emitBacktracking(anyText, `\X`)
	case t.accept("R"):
		t.emit(`(?:\r\n|` + verticalSpace.String() + `)`)
	case t.accept("b"):
		t.boundary(`(?:\b)`, `(?:(?<=W)(?!W)|(?<!W)(?=W))`)
	case t.accept("B"):
		t.boundary(`(?:\B)`, `(?:(?<=W)(?=W)|(?<!W)(?!W))`)
	case t.accept("k<"):
		t.backReference(slices.Index(t.names, t.until(">")))
	case t.rest != "" && t.rest[0] != '0' && isDigit(t.rest[0]):
		group := int(t.next() - '0')
		for t.rest != "" && isDigit(t.rest[0]) && group*10+int(t.rest[0]-'0') < len(t.names) {
			group = group*10 + int(t.next()-'0')
		}
		t.backReference(group)
	default:
		set, _ := t.escapedSet()
		t.emit(t.folded(set).String())
	}
}

func (t *translator) boundary(linear, general string) {
	t.backtracks = t.backtracks || t.has('U')
	t.emitEach(linear, strings.ReplaceAll(general, "W", t.property("Word").String()))
}

func (t *translator) backReference(group int) {
	if group < 1 {
		t.fail(`\k names no earlier group`)
	} else if t.has('i') {
		t.emitBacktracking(anyText, fmt.Sprintf(`(?i:\%d)`, group))
	} else {
		t.emitBacktracking(anyText, fmt.Sprintf(`(?:\%d)`, group))
	}
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
