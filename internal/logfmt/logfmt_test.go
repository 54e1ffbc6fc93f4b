package logfmt

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func flat(line string, separators Separators) (all []string) {
	for key, value := range Pairs(line, separators) {
		all = append(all, key, value)
	}
	return all
}

func TestPairs(t *testing.T) {
	for line, want := range map[string][]string{
		"app.io/tier=web tier=db k8s:ns=a tags[0]=x count#hits=2": {
			"app.io/tier", "web", "tier", "db", "k8s:ns", "a", "tags[0]", "x", "count#hits", "2",
		},
		"ชื่อ=น้ำ 完成，用户=王\u3000次数=2":              {"ชื่อ", "น้ำ", "用户", "王", "次数", "2"},
		"a=1\x1fb=2\x00c=Jean\u00a0Luc":           {"a", "1", "b", "2", "c", "Jean\u00a0Luc"},
		"\x1b[36mlevel\x1b[0m=\x1b[1minfo\x1b[0m": {"level", "info"},
		`"my key"=1 empty= b64=YQ== url=/a?b=c&d=e face=:)`: {
			"my key", "1", "empty", "", "b64", "YQ==", "url", "/a?b=c&d=e", "face", ":)",
		},
		"got User(id=3, f=g(x)), [n=1;m=2] if a <= b":   {"id", "3", "f", "g(x)", "n", "1", "m", "2"},
		`a="x\/y \ud83d\ude00" b="\x41\n" c="C:\Users"`: {"a", "x/y 😀", "b", "A\n", "c", `C:\Users`},
		`a='it's so' b='tis c=1`:                        {"a", "it's so", "b", "'tis", "c", "1"},
		`dir="C:\tmp\" n=1`:                             {"dir", `C:\tmp\`, "n", "1"},
		`n=1 msg="cut at user=bo`:                       {"n", "1", "msg", "cut at user=bo"},
	} {
		if got := flat(line, Separators{}); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestOtherSeparators(t *testing.T) {
	for _, c := range []struct {
		line       string
		separators Separators
		want       []string
	}{
		{"a=1&b=x y&c=&d=e=f", Separators{Pair: "&"}, []string{"a", "1", "b", "x y", "c", "", "d", "e=f"}},
		{`ok| at : 10:30 ;who="a|b"|n:1`, Separators{Pair: "|;", Key: ":="}, []string{"at", "10:30", "who", "a|b", "n", "1"}},
		{"user: ana, took:5", Separators{Key: ":"}, []string{"user", "ana", "took", "5"}},
		{"a: b:2", Separators{Pair: " ", Key: ":"}, []string{"a", "", "b", "2"}},
		{"a→1\tb→x y", Separators{Pair: "\t", Key: "→"}, []string{"a", "1", "b", "x y"}},
	} {
		if got := flat(c.line, c.separators); !slices.Equal(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.line, got, c.want)
		}
	}
}

func TestQuotedValuesComeBack(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("ab =\"'\\\n\t,;()é😀")
	for range 2000 {
		var line strings.Builder
		var want []string
		for i := range 3 {
			text := make([]rune, random.IntN(6))
			for j := range text {
				text[j] = alphabet[random.IntN(len(alphabet))]
			}
			key := "k" + strconv.Itoa(i)
			want = append(want, key, string(text))
			line.WriteString(key + "=" + strconv.Quote(string(text)) + " ")
		}
		if got := flat(line.String(), Separators{}); !slices.Equal(got, want) {
			t.Fatalf("%s gives %q", line.String(), got)
		}
	}
}
