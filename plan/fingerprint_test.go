package plan

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// logical are all nodes and expressions but Fetch, which only pushdown makes, and Column, which has samples.
var logical = []any{
	Aggregate{}, Annotate{}, Call{}, Case{}, Convert{}, Cut{}, Dedup{}, Diff{}, Expand{}, Extend{}, FillSpans{}, Filter{}, GraphLookup{},
	GroupRank{}, Indexed{}, Join{}, Labels{}, Lambda{}, Limit{}, Literal{}, MaskedLineCounts{}, MaskedLineTotals{}, Member{}, Members{},
	Patterns{}, Project{}, Record{}, Running{}, Scan{}, Sort{}, Subquery{}, Union{}, Values{}, Window{}, Zip{},
}

// samples differ in meaning. Those of other types are made from their kind.
var samples = map[reflect.Type][]any{
	reflect.TypeFor[Node]():                {&Limit{Count: 1}, &Limit{Count: 2}, &Cut{Count: 1}, nil},
	reflect.TypeFor[Expr]():                {&Literal{Of: value.Long}, &Literal{Of: value.String}, NewColumn("a", value.Long), nil},
	reflect.TypeFor[*Column]():             {NewColumn("a", value.Long), NewColumn("a", value.String)},
	reflect.TypeFor[*function.Function]():  {&function.Function{Name: "a"}, &function.Function{Name: "b"}},
	reflect.TypeFor[*function.Aggregate](): {&function.Aggregate{Name: "a"}, &function.Aggregate{Name: "b"}},
	reflect.TypeFor[*schema.Table]():       {&schema.Table{Pattern: "a"}, &schema.Table{}, &schema.Table{Cluster: "c", Pattern: "a"}},
	reflect.TypeFor[value.Value]():         {value.OfLong(1), value.OfLong(2), value.OfDouble(1), value.OfString("1"), value.Null},
}

// variant is a value, and the path to where it differs from the first of its type.
type variant struct {
	reflect.Value
	path string
}

func variantsOf(t *testing.T, of reflect.Type) (variants []variant) {
	add := func(path string, set func(reflect.Value)) {
		v := reflect.New(of).Elem()
		set(v)
		variants = append(variants, variant{v, path})
	}
	given := samples[of]
	switch kind := of.Kind(); {
	case given != nil:
	case kind == reflect.Bool:
		given = []any{true, false}
	case kind == reflect.String:
		given = []any{"a", "b", ""}
	case kind >= reflect.Int && kind <= reflect.Float64:
		given = []any{1, 2, 0}
	case kind == reflect.Slice:
		items := variantsOf(t, of.Elem())
		for _, item := range items {
			add("[0]"+item.path, func(v reflect.Value) { v.Set(reflect.Append(v, item.Value)) })
		}
		add("[0, 1]", func(v reflect.Value) { v.Set(reflect.Append(v, items[0].Value, items[1].Value)) })
		add("[1, 0]", func(v reflect.Value) { v.Set(reflect.Append(v, items[1].Value, items[0].Value)) })
		add("[]", func(reflect.Value) {})
	case kind == reflect.Struct:
		return structVariants(t, of)
	default:
		t.Fatalf("add samples of %s", of)
	}
	for _, sample := range given {
		add("", func(v reflect.Value) {
			if sample != nil {
				v.Set(reflect.ValueOf(sample).Convert(of))
			}
		})
	}
	return variants
}

// structVariants returns a struct with every field set, and its copies with one field changed.
func structVariants(t *testing.T, of reflect.Type) []variant {
	first := reflect.New(of).Elem()
	for field, content := range first.Fields() {
		if !field.IsExported() {
			t.Fatalf("a fingerprint cannot see %s.%s", of, field.Name)
		}
		content.Set(variantsOf(t, field.Type)[0].Value)
	}
	variants := []variant{{Value: first}}
	for field := range of.Fields() {
		for _, other := range variantsOf(t, field.Type)[1:] {
			changed := reflect.New(of).Elem()
			changed.Set(first)
			changed.FieldByIndex(field.Index).Set(other.Value)
			variants = append(variants, variant{changed, "." + field.Name + other.path})
		}
	}
	return variants
}

func TestChangingAnyFieldChangesTheFingerprint(t *testing.T) {
	seen := map[string]string{}
	for _, item := range logical {
		of := reflect.TypeOf(item)
		for _, v := range variantsOf(t, of) {
			fingerprint := Fingerprint(v.Addr().Interface())
			if other, ok := seen[fingerprint]; ok {
				t.Errorf("%s%s and %s are both %s", of.Name(), v.path, other, fingerprint)
			}
			seen[fingerprint] = of.Name() + v.path
		}
	}
}

func TestEveryNodeIsFingerprinted(t *testing.T) {
	method := regexp.MustCompile(`(?m)^func \(\w* ?\*(\w+)\) (Columns|Type)\(\)`)
	listed := []string{"Fetch", "Column"}
	for _, item := range logical {
		listed = append(listed, reflect.TypeOf(item).Name())
	}
	var declared []string
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, found := range method.FindAllStringSubmatch(string(source), -1) {
			declared = append(declared, found[1])
		}
	}
	slices.Sort(declared)
	slices.Sort(listed)
	if !slices.Equal(declared, listed) {
		t.Errorf("the package has\n%v\nand the test lists\n%v", declared, listed)
	}
}
