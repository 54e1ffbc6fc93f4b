package function

import (
	"strings"
	"unicode/utf8"

	"pplproxy/internal/value"
)

func init() { register("String", sqlFunctions) }

// The functions that SQL's binder writes where PPL's of the same name mean something else.
const (
	// ByteLengthName counts the bytes of UTF-8, and not characters.
	ByteLengthName = "$byte_length"
	// ReplaceTextName replaces plain text, and no regular expression.
	ReplaceTextName = "$replace_text"
	// SubstringFromEndName counts a negative position from the end, and gives nothing for position 0.
	SubstringFromEndName = "$substring_from_end"
)

var sqlFunctions = []Function{
	textToInt(ByteLengthName, "", func(text string) int { return len(text) }),
	{Name: ReplaceTextName, Sig: takes(aText, aString, aString).returns(value.String), Eval: replaceText},
	{Name: SubstringFromEndName, Sig: takes(aText, anInteger).optional(anInteger).returns(value.String), Eval: substringFromEnd},
}

func replaceText(_ *Env, args []value.Value) (value.Value, error) {
	text, old, replacement := args[0].Text(), args[1].Text(), args[2].Text()
	if old == "" {
		return value.OfString(text), nil
	}
	if growth := len(replacement) - len(old); growth > 0 && len(text)+strings.Count(text, old)*growth > maxValueBytes {
		return value.Null, tooLarge("replace")
	}
	return value.OfString(strings.ReplaceAll(text, old, replacement)), nil
}

func substringFromEnd(env *Env, args []value.Value) (value.Value, error) {
	start := clamped(args[1])
	if start < 0 {
		start += int64(utf8.RuneCountInString(args[0].Text())) + 1
	}
	if start <= 0 {
		return value.OfString(""), nil
	}
	return substring(env, append([]value.Value{args[0], value.OfLong(start)}, args[2:]...))
}
