package endpoint

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pplproxy/compat-tests/harness"
)

func TestCommandLine(t *testing.T) {
	f := newFixture(t)
	proxy := f.proxy(t, f.interpose(t, func(w http.ResponseWriter, r *http.Request) bool {
		name, _, _ := r.BasicAuth()
		return name == "guest" && forbid(w)
	}), "")
	query, file := f.query("| where id in (3, 4)\n| sort id | fields id, note"), filepath.Join(t.TempDir(), "query.ppl")
	check(t, os.WriteFile(file, []byte("\xff\xfe"+strings.Join(strings.Split(query+"\r\n", ""), "\x00")+"\x00"), 0o600))
	const tsv = "id\tnote\n3\t\n4\tdisk full\n"
	for _, c := range []struct {
		args                  []string
		stdin, stdout, stderr string
		code                  int
	}{
		{args: []string{query}, stdout: tsv},
		{stdin: query, stdout: tsv},
		{args: []string{"--file", file}, stdout: tsv},
		{args: []string{"--export", query}, stdout: "id,note\n3,\n4,disk full\n"},
		{args: []string{"--format", "json", query}, stdout: proxy.PPL(t, query).Body + "\n"},
		{args: []string{"--format", "table", query},
			stdout: "+----+-----------+\n| id | note      |\n+----+-----------+\n|  3 | null      |\n|  4 | disk full |\n+----+-----------+\n"},
		{args: []string{f.query("\n| fields hots")}, code: 1, stderr: "  2 | | fields hots\n               ^\nhint: did you mean \"host\"?\n"},
		{code: 2, stderr: "the query is empty"},
		{args: []string{"source=logs", "head"}, code: 2, stderr: "in quotes"},
		{args: []string{"--url", harness.FreeAddress(t), query}, code: 3, stderr: "no answer from the proxy"},
		{args: []string{"--user", "guest:x", query}, code: 4, stderr: "no permissions"},
	} {
		command := exec.Command(harness.Binary(t), append([]string{"query", "--url", proxy.URL}, c.args...)...)
		var stdout, stderr strings.Builder
		command.Stdin, command.Stdout, command.Stderr = strings.NewReader(c.stdin), &stdout, &stderr
		_ = command.Run() // its exit code is checked
		what := strings.Join(c.args, " ")
		equal(t, what, command.ProcessState.ExitCode(), c.code)
		equal(t, what, stdout.String(), c.stdout)
		contains(t, what, stderr.String(), c.stderr)
	}
}
