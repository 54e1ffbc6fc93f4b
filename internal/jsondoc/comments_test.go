package jsondoc

import "testing"

func TestWithoutComments(t *testing.T) {
	for text, want := range map[string]string{
		`{"url":"http://a/*b*/","q":"\\\"//","n":1.50}`:   `{"url":"http://a/*b*/","q":"\\\"//","n":1.50}`,
		"\uFEFF{\"a\":\"\uFEFF\"}":                        "{\"a\":\"\uFEFF\"}",
		`{"a":"\\"/* " } */,/**/"b":2} // end`:            `{"a":"\\","b":2} `,
		"{\"_source\":{\"a\":1, // }]} \"\r\"b\":2}}":     "{\"_source\":{\"a\":1, \r\"b\":2}}",
		`[{"_source":{"a":1} // "x,"sort":[2]}]`:          `[{"_source":{"a":1} ,"sort":[2]}]`,
		`{"h":[{"_source":{}//x},{"_index":"i"}]}`:        `{"h":[{"_source":{}},{"_index":"i"}]}`,
		`{"h":[{"_source":{"_source":{}}//x}]}`:           `{"h":[{"_source":{"_source":{}}}]}`,
		`{"found":true,"_source":{"a":1} // x}`:           `{"found":true,"_source":{"a":1} }`,
		`{"a":1 /* a reply that is cut stays cut short }`: `{"a":1 `,
	} {
		if got := ReplyWithoutComments(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestACommentInARequestRunsToTheEndOfItsLine(t *testing.T) {
	if got := WithoutComments(`{"_source":false // ,"sort":["a"]` + "\n}"); got != `{"_source":false `+"\n}" {
		t.Errorf("got %q", got)
	}
}
