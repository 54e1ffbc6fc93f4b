package config

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/spf13/pflag"
)

// The packages' config file must load as it is, and with every key that it offers turned on.
func TestPackagedFile(t *testing.T) {
	shipped, err := os.ReadFile("../../../packaging/pplproxy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	turnedOn := regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(string(shipped), "$1")
	for text, spillSize := range map[string]Bytes{string(shipped): 0, turnedOn: 20 << 30} {
		path := filepath.Join(t.TempDir(), "pplproxy.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PPLPROXY_CONFIG", path)
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		AddFlags(flags)
		if c, err := Load(flags); err != nil {
			t.Error(err)
		} else if c.Limits.SpillSize != spillSize || c.Listen != "127.0.0.1:9201" {
			t.Errorf("limits.spill_size is %d and listen is %s", c.Limits.SpillSize, c.Listen)
		}
	}
}
