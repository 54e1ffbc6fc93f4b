package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// key is one setting.
type key struct {
	path  string
	tag   reflect.StructTag
	value reflect.Value
}

func keysOf(section reflect.Value, prefix string) []key {
	var keys []key
	for field, value := range section.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case options == "inline":
			keys = append(keys, keysOf(value, prefix)...)
		case name == "-" || name == "":
		case value.Kind() == reflect.Struct:
			keys = append(keys, keysOf(value, prefix+name+".")...)
		default:
			keys = append(keys, key{path: prefix + name, tag: field.Tag, value: value})
		}
	}
	return keys
}

func (k key) variable() string {
	return "PPLPROXY_" + strings.ToUpper(strings.ReplaceAll(k.path, ".", "_"))
}

func (k key) isList() bool { return k.value.Kind() == reflect.Slice }

// set takes one text, or one per item of a list.
func (k key) set(texts ...string) error {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, text := range texts {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: text})
	}
	if !k.isList() {
		node = node.Content[0]
	}
	return k.decode(node)
}

// AddFlags declares --config and the flag of every key that has one.
func AddFlags(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML config file")
	for _, k := range keysOf(reflect.ValueOf(&Config{}).Elem(), "") {
		switch name := k.tag.Get("flag"); {
		case name == "":
		case k.isList():
			flags.StringArray(name, nil, k.tag.Get("help"))
		case k.value.Kind() == reflect.Bool:
			flags.Bool(name, k.tag.Get("default") == "true", k.tag.Get("help"))
		default:
			flags.String(name, k.tag.Get("default"), k.tag.Get("help"))
		}
	}
}

// Load reads the config. flags must have been through AddFlags.
func Load(flags *pflag.FlagSet) (*Config, error) {
	c := &Config{File: os.Getenv("PPLPROXY_CONFIG")}
	keys := keysOf(reflect.ValueOf(c).Elem(), "")
	for _, k := range keys {
		if text := k.tag.Get("default"); text != "" {
			if err := k.set(text); err != nil {
				return nil, fmt.Errorf("default of %s: %w", k.path, err)
			}
		}
	}
	if flags.Changed("config") {
		c.File = flags.Lookup("config").Value.String()
	}
	if err := c.readFile(keys); err != nil {
		return nil, err
	}
	for _, k := range keys {
		if err := k.override(flags); err != nil {
			return nil, err
		}
	}
	if c.Upstream == "" {
		return nil, errors.New("no upstream: give --upstream URL")
	}
	if c.PageSize < 1 {
		return nil, errors.New("page_size must be at least 1")
	}
	return c, nil
}

func (k key) override(flags *pflag.FlagSet) error {
	var texts []string
	from := k.variable()
	if flag := flags.Lookup(k.tag.Get("flag")); flag != nil && flag.Changed {
		from, texts = "--"+flag.Name, []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			texts = list.GetSlice()
		}
	} else if text := os.Getenv(from); text == "" {
		return nil
	} else if k.isList() {
		texts = strings.Split(text, ",")
	} else {
		texts = []string{text}
	}
	if err := k.set(texts...); err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	return nil
}
