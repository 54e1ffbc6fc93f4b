package config

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

func loadText(t *testing.T, text string, args ...string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pplproxy.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags)
	if err := flags.Parse(append(args, "--config", path)); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "upstream: http://node:9200\npage_size: 7\nlimits:\n  memory: 2MiB\n"
	for name, text := range map[string]string{
		"clean":              clean,
		"Notepad":            "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":         "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"blank in a comment": "# a\u00A0b\n" + clean,
		"document markers":   "---\n" + clean + "---\n",
		"dotted and quoted":  "version: '1'\nupstream: 'http://node:9200'\npage_size: \"7\"\nlimits.memory: 2 MiB\nlisten:\n",
	} {
		c, err := loadText(t, text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if c.Upstream != "http://node:9200" || c.PageSize != 7 || c.Limits.Memory != 2<<20 || c.Listen != "127.0.0.1:9201" {
			t.Errorf("%s: got %+v", name, c)
		}
	}
}

func TestFileErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"upstream: x\nlimits:\n  memroy: 1GiB": `line 3: unknown key "limits.memroy"; did you mean "limits.memory"?`,
		"limts:\n  memory: 1GiB":               `line 1: unknown key "limts"; did you mean "limits"?`,
		"limits:\nspill_dir: /tmp":             `line 2: unknown key "spill_dir"; did you mean "limits.spill_dir"?`,
		"novel: 1\nversion: 2":                 "line 2: the file has format version 2",
		"page_size: 10.000":                    `line 1: page_size: expected a whole number, found "10.000"`,
		"settings_refresh: 5":                  "line 1: settings_refresh: expected a time such as 30s",
		"limits: {memory: lots}":               `line 1: limits.memory: "lots" is not a size`,
		"limits: {memory: '1,5GiB'}":           `"1,5GiB" is not a size`,
		"upstream: “http://node”":              "line 1: upstream is in curly quotes",
		"limits:\n\u00A0 memory: 1GiB":         `line 2 has the pasted blank "\u00a0"`,
		"# caf\xe9":                            "not UTF-8",
		"limits:\n\tmemory: 1GiB":              "line 2 is indented with a tab",
		"listen: a\nlisten: b":                 "line 2: listen is already set on line 1",
		"listen: a\n---\nupstream: b":          "line 2: a second YAML document",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestUnknownKeyInsideAValue(t *testing.T) {
	type entry struct {
		Address string `yaml:"address"`
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte("old:\n  - adress: x"), &document); err != nil {
		t.Fatal(err)
	}
	err := checkInside(document.Content[0], reflect.TypeFor[map[string][]entry](), "peers")
	if want := `line 2: unknown key "peers.old.adress"; did you mean "peers.old.address"?`; err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestFlagsOverrideVariablesOverrideTheFile(t *testing.T) {
	t.Setenv("PPLPROXY_LISTEN", "variable")
	t.Setenv("PPLPROXY_UPSTREAM", "variable")
	c, err := loadText(t, "upstream: file\nlisten: file\npage_size: 7", "--upstream", "flag")
	if err != nil || c.Upstream != "flag" || c.Listen != "variable" || c.PageSize != 7 {
		t.Errorf("got %+v, %v", c, err)
	}
}

var rewrite = flag.Bool("rewrite", false, "write the table of keys in docs/configuration.md")

func TestDocsListEveryKey(t *testing.T) {
	const path, heading = "../../../docs/configuration.md", "| Key | Flag | Default | Meaning |\n|---|---|---|---|\n"
	code := func(prefix, text string) string {
		if text == "" {
			return ""
		}
		return "`" + prefix + text + "`"
	}
	table := heading
	for _, k := range keysOf(reflect.ValueOf(&Config{}).Elem(), "") {
		if k.tag.Get("help") == "" {
			t.Errorf("%s has no help", k.path)
		}
		table += fmt.Sprintf("| `%s` | %s | %s | %s |\n",
			k.path, code("--", k.tag.Get("flag")), code("", k.tag.Get("default")), strings.ReplaceAll(k.tag.Get("help"), "|", `\|`))
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), heading)
	_, after, _ := strings.Cut("\n"+rest, "\n\n")
	want := before + table + "\n" + after
	if *rewrite {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/configuration.md is out of date; run: go test ./cmd/pplproxy/config -rewrite")
	}
}
