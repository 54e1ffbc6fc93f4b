package value

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"
)

// scalars are few, and close to each other, so that random pairs often tie.
var scalars = []Value{
	Null, OfBool(false), OfBool(true), OfInteger(TinyInt, 1), OfInt(0), OfInt(1), OfInt(-1), OfLong(1 << 53), OfLong(1<<53 + 1),
	OfLong(math.MaxInt64), OfLong(math.MinInt64), OfDouble(1 << 53), OfDouble(1 << 63), OfDouble(-(1 << 63)), OfDouble(1),
	OfDouble(0.5), OfDouble(0.1), OfDouble(math.Copysign(0, -1)), OfDouble(math.Inf(1)), OfFloat(0.5), OfFloat(0.1),
	OfDecimal(apd.New(10, -1)), OfDecimal(apd.New(50, -2)), OfDecimal(apd.New(1, -1)),
	OfString(""), OfString("1"), OfString("a"), OfString("a\x00"), OfString("é"), OfBinary("a"),
	OfDate(time.Unix(0, 0)), OfTimestamp(time.Unix(0, 0)), OfTimestamp(time.Unix(-1, 5)), OfTime(time.Unix(0, 0)),
	OfInterval(1, Day), OfInterval(1, Hour), OfGeoPoint(1, 2),
	OfIP(netip.MustParseAddr("1.2.3.4")), OfIP(netip.MustParseAddr("::ffff:1.2.3.4")), OfIP(netip.IPv6Loopback()),
}

func randomValue(random *rand.Rand, depth int) Value {
	shape := random.IntN(8)
	if depth == 0 || shape > 2 {
		return scalars[random.IntN(len(scalars))]
	}
	var items []Value
	var members []Member
	for _, name := range random.Perm(random.IntN(3)) {
		item := randomValue(random, depth-1)
		items, members = append(items, item), append(members, Member{string(rune('a' + name)), item})
	}
	return []Value{OfArray(items), OfFanOut(items), OfStruct(members)}[shape]
}

func TestOrderIsTotalAndKeysAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		a, b, c := randomValue(random, 2), randomValue(random, 2), randomValue(random, 2)
		if Compare(a, b) != -Compare(b, a) || !Equal(a, a.Clone()) {
			t.Fatalf("%v and %v do not compare symmetrically", a, b)
		}
		if Compare(a, b) <= 0 && Compare(b, c) <= 0 && Compare(a, c) > 0 {
			t.Fatalf("%v <= %v <= %v is not transitive", a, b, c)
		}
		if known := Abbreviate(a).Compare(Abbreviate(b)); known != 0 && known != Compare(a, b) {
			t.Fatalf("the abbreviations of %v and %v are in another order", a, b)
		}
		keyA, keyB := AppendKey(nil, a), AppendKey(nil, b)
		if Equal(a, b) != bytes.HasPrefix(keyA, keyB) || Equal(a, b) != bytes.Equal(keyA, keyB) {
			t.Fatalf("%v and %v have keys %x and %x", a, b, keyA, keyB)
		}
	}
}

func TestBinaryRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 5000 {
		v := randomValue(random, 3)
		encoded := AppendBinary(nil, v)
		got, rest, err := ReadBinary(append(encoded, '!'))
		if err != nil || string(rest) != "!" || got.Kind() != v.Kind() || got.IsFanOut() != v.IsFanOut() || got.String() != v.String() {
			t.Fatalf("%v came back as %v, %q, %v", v, got, rest, err)
		}
		if _, _, err := ReadBinary(encoded[:random.IntN(len(encoded))]); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("a cut encoding of %v gives %v", v, err)
		}
	}
}

func TestCoerce(t *testing.T) {
	for _, c := range []struct {
		from Value
		to   Type
		want string
	}{
		{OfString(" 12 "), Int, "12"}, {OfString("1.9"), Long, "1"}, {OfString("NaN"), Double, "null"},
		{OfInt(128), TinyInt, "null"}, {OfDouble(1 << 63), Long, "null"}, {OfDouble(6.2), Float, "6.2"},
		{OfDouble(1e7), String, `"1.0E7"`}, {OfDouble(0.001), String, `"0.001"`}, {OfString("TRUE"), Boolean, "true"},
		{OfString("2024-02-01T23:30:00-01:00"), Date, `"2024-02-02"`}, {OfString("08:00"), Timestamp, "null"},
		{OfTimestamp(time.Unix(-1, 5e8)), Time, `"23:59:59.5"`}, {OfString("::ffff:1.2.3.4"), IP, `"1.2.3.4"`},
	} {
		if got, ok := Coerce(c.from, c.to); got.String() != c.want || ok != (c.want != "null") {
			t.Errorf("%v to %s: got %v, %v; want %s", c.from, c.to, got, ok, c.want)
		}
	}
}

func TestJSONAndPaths(t *testing.T) {
	const document = `{"a.b":{"c":9007199254740993},"list":[{"x":1.5},{"x":["\"\n\u0001é",null]},{}]}`
	v := FromJSON(gjson.Parse(document))
	if v.String() != document {
		t.Errorf("got %v", v)
	}
	for path, want := range map[string]string{"a.b.c": "9007199254740993", "a": "null", "list.x": `[1.5,"\"\n\u0001é"]`, "list.y": "null"} {
		if got := v.At(path); got.String() != want {
			t.Errorf("%s: got %v, want %s", path, got, want)
		}
	}
}
