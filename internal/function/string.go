package function

import (
	"slices"
	"strings"
	"unicode/utf8"

	"pplproxy/internal/diag"
	"pplproxy/internal/regex"
	"pplproxy/internal/value"
)

func init() { register("String", stringFunctions) }

// maxValueBytes bounds a string or an array that a function builds, since a
// few steps that each double a value would otherwise exhaust memory.
const maxValueBytes = regex.MaxResultBytes

func tooLarge(what string) error {
	return diag.New(diag.LimitExceeded, "%s builds a value of more than %d bytes", what, maxValueBytes)
}

var (
	// aText is a string, or a value that is written as one.
	aText = paramOf("string", value.String, is(value.String), is(value.Date, value.Time, value.Timestamp, value.IP, value.Binary))
	// aPrintable is any scalar, as it prints.
	aPrintable = paramOf("string", value.String, is(value.String), func(t value.Type) bool { return t < value.GeoPoint })
)

// Positions and lengths count Unicode characters, from 1.
var stringFunctions = []Function{
	{
		Name: "concat", Doc: "The strings joined; null if any is null.",
		Sig:  takes(aPrintable).more(aPrintable).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) { return joinTexts("concat", args, "") },
	},
	{
		Name: "concat_ws", Doc: "The strings that are not null, joined by the first argument.",
		Sig: takes(aString, aPrintable).more(aPrintable).returns(value.String), TakesNulls: true,
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			if args[0].IsNull() {
				return value.Null, nil
			}
			return joinTexts("concat_ws", args[1:], args[0].Text())
		},
	},
	textToInt("length", "The number of characters.", utf8.RuneCountInString).alsoCalled("len"),
	textToInt("ascii", "The code point of the first character, or 0 for an empty string.", func(s string) int {
		for _, r := range s {
			return int(r)
		}
		return 0
	}),
	textToText("lower", "The string in lower case.", strings.ToLower),
	textToText("upper", "The string in upper case.", func(s string) string {
		return strings.ToUpper(strings.ReplaceAll(s, "ß", "SS"))
	}),
	textToText("trim", "The string without spaces at either end.", func(s string) string { return strings.Trim(s, " ") }),
	textToText("ltrim", "The string without leading spaces.", func(s string) string { return strings.TrimLeft(s, " ") }),
	textToText("rtrim", "The string without trailing spaces.", func(s string) string { return strings.TrimRight(s, " ") }),
	textToText("reverse", "The characters in reverse order.", func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}),
	{
		Name: "left", Doc: "The first n characters.", Sig: takes(aText, anInteger).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			s := args[0].Text()
			return value.OfString(s[:runeOffset(s, args[1].Long())]), nil
		},
	},
	{
		Name: "right", Doc: "The last n characters.", Sig: takes(aText, anInteger).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			s := args[0].Text()
			return value.OfString(s[runeOffset(s, int64(utf8.RuneCountInString(s))-max(args[1].Long(), 0)):]), nil
		},
	},
	{
		Name: "substring", Aliases: []string{"substr"}, Doc: "The characters from a position, counted from 1, to the end or for a length.",
		Sig: takes(aText, anInteger).optional(anInteger).returns(value.String), Eval: substring,
	},
	{
		Name: "locate", Aliases: []string{"position"},
		Doc: "Where the first string first occurs in the second, optionally from a position on; 0 if nowhere. Also written `position(a in b)`.",
		Sig: takes(aText, aText).optional(anInteger).returns(value.Int), Eval: locate,
	},
	{
		Name: "strcmp", Doc: "-1, 0 or 1 as the first string sorts before, with or after the second.",
		Sig: takes(aText, aText).returns(value.Int),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfInt(strings.Compare(args[0].Text(), args[1].Text())), nil
		},
	},
}

func textToText(name, doc string, f func(string) string) Function {
	return ofText(name, doc, aText, value.String, func(text string) value.Value { return value.OfString(f(text)) })
}

func textToInt(name, doc string, f func(string) int) Function {
	return ofText(name, doc, aText, value.Int, func(text string) value.Value { return value.OfInt(f(text)) })
}

// joinTexts skips nulls.
func joinTexts(name string, parts []value.Value, separator string) (value.Value, error) {
	var joined strings.Builder
	between := ""
	for _, part := range parts {
		if part.IsNull() {
			continue
		}
		text := part.Text()
		if joined.Len()+len(between)+len(text) > maxValueBytes {
			return value.Null, tooLarge(name)
		}
		joined.WriteString(between)
		joined.WriteString(text)
		between = separator
	}
	return value.OfString(joined.String()), nil
}

// runeOffset returns the byte offset after n characters, kept within s.
func runeOffset(s string, n int64) int {
	for offset := range s {
		if n <= 0 {
			return offset
		}
		n--
	}
	return len(s)
}

// clamped returns a whole number small enough to add to another without overflow.
func clamped(v value.Value) int64 { return min(max(v.Long(), -1<<40), 1<<40) }

func substring(_ *Env, args []value.Value) (value.Value, error) {
	s, skipped := args[0].Text(), clamped(args[1])-1
	if len(args) == 3 {
		if args[2].Long() < 0 {
			return value.Null, diag.New(diag.Evaluation, "substring cannot take a negative length (%s)", args[2])
		}
		s = s[:runeOffset(s, skipped+clamped(args[2]))]
	}
	return value.OfString(s[runeOffset(s, skipped):]), nil
}

// locate searches backwards from a negative position, which counts from the end.
func locate(_ *Env, args []value.Value) (value.Value, error) {
	sought, s, from := args[0].Text(), args[1].Text(), int64(1)
	if len(args) == 3 {
		from = clamped(args[2])
	}
	found := -1
	if length := int64(utf8.RuneCountInString(s)); from < 0 && length+from >= 0 {
		found = strings.LastIndex(s[:min(len(s), runeOffset(s, length+from)+len(sought))], sought)
	} else if from > 0 && from <= length+1 {
		start := runeOffset(s, from-1)
		if found = strings.Index(s[start:], sought); found >= 0 {
			found += start
		}
	}
	if found < 0 {
		return value.OfInt(0), nil
	}
	return value.OfInt(utf8.RuneCountInString(s[:found]) + 1), nil
}
