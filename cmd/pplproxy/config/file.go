package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"pplproxy/internal/diag"
	"pplproxy/internal/textfile"
)

const formatVersion = 1

// pastedBlank finds, before any quote or comment of a line, what web pages and chat tools put where spaces were.
var pastedBlank = regexp.MustCompile(`(?m)^[^\n#'"]*?([\x{A0}\x{202F}\x{2009}\x{3000}\x{200B}\x{FEFF}])`)

var tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)

func (c *Config) readFile(keys []key) error {
	if c.File == "" {
		return nil
	}
	data, err := os.ReadFile(c.File)
	if err != nil {
		return fmt.Errorf("config file: %w", err)
	}
	top, err := parseYAML(data)
	if err == nil && top != nil {
		err = (&fileReader{keys: keys, lines: map[string]int{}}).section(top, "")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	return nil
}

// parseYAML returns the file's one document, or nil if it is empty.
func parseYAML(data []byte) (top *yaml.Node, err error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if at := pastedBlank.FindStringSubmatchIndex(text); at != nil {
		line := strings.Count(text[:at[0]], "\n") + 1
		return nil, fmt.Errorf("line %d has the pasted blank %+q; type a space in its place, or quote the value", line, text[at[2]:at[3]])
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch tab := tabIndent.FindStringIndex(text); {
		case errors.Is(err, io.EOF):
			return top, checkVersion(top)
		case err != nil && tab != nil:
			return nil, fmt.Errorf("line %d is indented with a tab, and YAML takes only spaces", strings.Count(text[:tab[0]], "\n")+1)
		case err != nil && strings.HasPrefix(strings.TrimSpace(text), "```"):
			return nil, errors.New("the file starts with a Markdown fence; remove the ``` lines")
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case top != nil:
			return nil, fmt.Errorf("line %d: a second YAML document starts here; remove the ---", document.Line)
		default:
			top = document.Content[0]
		}
	}
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// checkVersion goes first, since a newer file's keys would be reported as typos.
func checkVersion(top *yaml.Node) error {
	for i := 0; top != nil && top.Kind == yaml.MappingNode && i < len(top.Content); i += 2 {
		given := top.Content[i+1]
		if n, _ := strconv.ParseFloat(given.Value, 64); top.Content[i].Value == "version" && n != formatVersion && !isNull(given) {
			return fmt.Errorf("line %d: the file has format version %s, and this release reads version %d", given.Line, given.Value, formatVersion)
		}
	}
	return nil
}

type fileReader struct {
	keys  []key
	lines map[string]int // where each key was set
}

// section reads a mapping. As in opensearch.yml, a dotted key stands for nested ones.
func (f *fileReader) section(n *yaml.Node, prefix string) error {
	if n.Kind != yaml.MappingNode && !isNull(n) {
		return fmt.Errorf("line %d: expected `key: value` lines, found %q", n.Line, n.Value)
	}
	for i := 0; i < len(n.Content); i += 2 {
		path, line, given := prefix+n.Content[i].Value, n.Content[i].Line, n.Content[i+1]
		if given.Alias != nil {
			given = given.Alias
		}
		var err error
		if at := slices.IndexFunc(f.keys, func(k key) bool { return k.path == path }); at >= 0 {
			err = f.set(f.keys[at], line, given)
		} else if slices.ContainsFunc(f.keys, func(k key) bool { return strings.HasPrefix(k.path, path+".") }) {
			err = f.section(given, path+".")
		} else {
			err = unknownKey(line, path, f.names())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// names lists the keys and their sections.
func (f *fileReader) names() []string {
	var names []string
	for _, k := range f.keys {
		for path := k.path; path != ""; path = path[:max(strings.LastIndexByte(path, '.'), 0)] {
			names = append(names, path)
		}
	}
	return names
}

func unknownKey(line int, path string, known []string) error {
	nearest, ok := diag.Closest(path, known)
	last := path[strings.LastIndexByte(path, '.')+1:]
	if !ok {
		// It may be the right key at the wrong indent.
		at := slices.IndexFunc(known, func(name string) bool { return strings.HasSuffix("."+name, "."+last) })
		if ok = at >= 0; ok {
			nearest = known[at]
		}
	}
	if !ok {
		return fmt.Errorf("line %d: unknown key %q; docs/configuration.md lists the keys", line, path)
	}
	return fmt.Errorf("line %d: unknown key %q; did you mean %q?", line, path, nearest)
}

func (f *fileReader) set(k key, line int, given *yaml.Node) error {
	if earlier, ok := f.lines[k.path]; ok {
		return fmt.Errorf("line %d: %s is already set on line %d", line, k.path, earlier)
	}
	f.lines[k.path] = line
	if isNull(given) {
		return nil
	}
	if err := checkInside(given, k.value.Type(), k.path); err != nil {
		return err
	}
	if err := k.decode(given); err != nil {
		return fmt.Errorf("line %d: %s: %w", line, k.path, err)
	}
	return nil
}

// checkInside finds the unknown keys, curly quotes and wrong kinds within one key's value, and fits what can be fitted.
func checkInside(n *yaml.Node, t reflect.Type, path string) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if n.Kind == yaml.ScalarNode && n.Style == 0 && strings.IndexAny(n.Value, "‘’“”„") == 0 {
		return fmt.Errorf(`line %d: %s is in curly quotes; use straight ones: ' or "`, n.Line, path)
	}
	if err := fit(n, t, path); err != nil {
		return err
	}
	for i, inner := range n.Content {
		var err error
		switch isMember := n.Kind == yaml.MappingNode && i%2 == 1; {
		case n.Kind == yaml.SequenceNode && t.Kind() == reflect.Slice:
			err = checkInside(inner, t.Elem(), path)
		case isMember && t.Kind() == reflect.Map:
			err = checkInside(inner, t.Elem(), path+"."+n.Content[i-1].Value)
		case isMember && t.Kind() == reflect.Struct && n.Content[i-1].Value != "<<":
			members, name := membersOf(t, path+"."), path+"."+n.Content[i-1].Value
			if members[name] == nil {
				return unknownKey(n.Content[i-1].Line, name, slices.Sorted(maps.Keys(members)))
			}
			err = checkInside(inner, members[name], name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fit takes one value for a list, a list for an index pattern, and a number or a truth in quotes.
func fit(n *yaml.Node, t reflect.Type, path string) error {
	switch kind := t.Kind(); {
	case isNull(n) || n.Kind == yaml.AliasNode:
	case kind == reflect.Slice && n.Kind != yaml.SequenceNode:
		*n = yaml.Node{Kind: yaml.SequenceNode, Line: n.Line, Content: []*yaml.Node{new(*n)}}
	case kind == reflect.String && n.Kind == yaml.SequenceNode && strings.HasSuffix(path, ".index"):
		var names []string
		if n.Decode(&names) != nil {
			return fmt.Errorf("line %d: %s: expected an index pattern, or a list of them", n.Line, path)
		}
		*n = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: n.Line, Value: strings.Join(names, ",")}
	case (kind == reflect.Struct || kind == reflect.Map) && n.Kind != yaml.MappingNode:
		return fmt.Errorf("line %d: %s: expected `key: value` lines, found %s", n.Line, path, describeNode(n))
	case kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice:
		if kind != reflect.String && n.Kind == yaml.ScalarNode {
			n.Tag, n.Style, n.Value = "", 0, strings.TrimSpace(n.Value)
		}
		if err := (key{value: reflect.New(t).Elem()}).decode(n); err != nil {
			return fmt.Errorf("line %d: %s: %w", n.Line, path, err)
		}
	}
	return nil
}

func membersOf(t reflect.Type, prefix string) map[string]reflect.Type {
	members := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, options, _ := strings.Cut(field.Tag.Get("yaml"), ","); options == "inline" {
			maps.Copy(members, membersOf(field.Type, prefix))
		} else if name != "-" && name != "" {
			members[prefix+name] = field.Type
		}
	}
	return members
}

// decode stores a value, and says in plain words what a wrong one should have been.
func (k key) decode(n *yaml.Node) error {
	if k.value.CanInt() && n.Kind == yaml.ScalarNode {
		// Quotes do no harm, and 0 needs no unit.
		n = &yaml.Node{Kind: yaml.ScalarNode, Value: strings.TrimSpace(n.Value)}
		if k.value.Type() == reflect.TypeFor[time.Duration]() && n.Value == "0" {
			n.Value = "0s"
		}
	}
	err := n.Decode(k.value.Addr().Interface())
	_, mistyped := errors.AsType[*yaml.TypeError](err)
	// The YAML library would cut 10.000 to 10.
	fractional := k.value.Kind() == reflect.Int && n.ShortTag() == "!!float"
	if fractional || (mistyped && !k.isList() && k.value.Kind() != reflect.Map) {
		return fmt.Errorf("expected %s, found %s", k.takes(), describeNode(n))
	}
	return err
}

func (k key) takes() string {
	switch k.value.Interface().(type) {
	case time.Duration:
		return "a time such as 30s or 5m"
	case bool:
		return "true or false"
	case int:
		return "a whole number"
	case float64:
		return "a number"
	}
	return "one value"
}

func describeNode(n *yaml.Node) string {
	if n.Kind == yaml.ScalarNode {
		return strconv.Quote(n.Value)
	}
	return "a list or a section"
}
