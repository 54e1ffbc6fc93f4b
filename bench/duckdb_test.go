package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"pplproxy/compat-tests/harness"
	"pplproxy/internal/sample"
)

// duckDB is a running DuckDB with default settings, and a database file that holds the table logs.
type duckDB struct {
	suite   *Suite
	pid     int
	input   io.Writer
	replies *bufio.Reader
}

func startDuckDB(s *Suite, logs sample.Outage) *duckDB {
	root, folder := harness.Root(s.B), s.B.TempDir()
	must := func(err error) {
		if err != nil {
			s.B.Fatalf("DuckDB: %v", err)
		}
	}
	command := exec.Command("bash", "-c", `exec "$(scripts/duckdb.sh)" bench/duckdb_side.py "$0"`, filepath.Join(folder, "logs.db"))
	command.Dir = root
	command.Stderr = os.Stderr
	input, err := command.StdinPipe()
	must(err)
	output, err := command.StdoutPipe()
	must(err)
	must(command.Start())
	s.B.Cleanup(func() {
		_ = input.Close()
		_ = command.Wait()
	})

	file, err := os.Create(filepath.Join(folder, "logs.json"))
	must(err)
	lines := bufio.NewWriter(file)
	for i := range logs.Count {
		_, err := lines.Write(append(logs.Append(lines.AvailableBuffer(), i), '\n'))
		must(err)
	}
	must(lines.Flush())
	must(file.Close())

	d := &duckDB{suite: s, pid: command.Process.Pid, input: input, replies: bufio.NewReader(output)}
	d.run(fmt.Sprintf(`CREATE TABLE logs AS SELECT "@timestamp"::TIMESTAMP AS ts, level, component, trace::VARCHAR AS trace, span,
		app.name AS app, app.build AS build, app.team AS team, task.name AS task, task.id AS task_id, task.image AS image,
		host.name AS host, host.rack AS rack, host.site AS site, host.os AS os, message, payload
		FROM read_json('%s', columns = {'@timestamp': 'VARCHAR', level: 'VARCHAR', component: 'VARCHAR', trace: 'VARCHAR', span: 'VARCHAR',
			app: 'STRUCT(name VARCHAR, build VARCHAR, team VARCHAR)', task: 'STRUCT(name VARCHAR, id VARCHAR, image VARCHAR)',
			host: 'STRUCT(name VARCHAR, rack VARCHAR, site VARCHAR, os VARCHAR)', message: 'VARCHAR', payload: 'VARCHAR'})`, file.Name()))
	d.run("CHECKPOINT")
	d.run("SELECT max(COLUMNS(*)) FROM logs") // so that it has every column in memory
	must(os.Remove(file.Name()))
	return d
}

// run returns a statement's rows in the shape of a PPL reply.
func (d *duckDB) run(statement string) harness.Reply {
	err := json.NewEncoder(d.input).Encode(statement)
	var line string
	if err == nil {
		line, err = d.replies.ReadString('\n')
	}
	if err != nil {
		d.suite.B.Fatalf("DuckDB: %s: %v", statement, err)
	}
	return harness.Reply{Body: line}
}
