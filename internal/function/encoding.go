package function

import (
	"encoding/base64"
	"net/url"
	"strings"

	"pplproxy/internal/value"
)

func init() { register("String", encodingFunctions) }

var encodingFunctions = []Function{
	recoding("urlencode", "The text as a URL's query writes it: a space as `+`, and other special bytes as `%XX`.",
		func(text string) (string, error) { return url.QueryEscape(text), nil }),
	recoding("urldecode", "The text with each `%XX` and `+` decoded; null if it is malformed.", url.QueryUnescape),
	recoding("to_base64", "The text's UTF-8 bytes in Base64.",
		func(text string) (string, error) { return base64.StdEncoding.EncodeToString([]byte(text)), nil }),
	recoding("from_base64", "The text that Base64 holds, in either alphabet and with or without padding; null if it is malformed.",
		func(text string) (string, error) {
			decoded, err := base64.RawStdEncoding.DecodeString(fromURLAlphabet.Replace(strings.TrimRight(text, "=\r\n")))
			return string(decoded), err
		}),
}

var fromURLAlphabet = strings.NewReplacer("-", "+", "_", "/")

func recoding(name, doc string, recode func(string) (string, error)) Function {
	return Function{
		Name: name, Doc: doc, Sig: takes(aText).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			switch text, err := recode(args[0].Text()); {
			case len(text) > maxValueBytes:
				return value.Null, tooLarge(name)
			case err == nil:
				return value.OfString(strings.ToValidUTF8(text, "\uFFFD")), nil
			}
			return value.Null, nil
		},
	}
}
