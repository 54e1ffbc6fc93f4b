// Command pplproxy answers PPL in front of an OpenSearch or Elasticsearch cluster.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// root gets its subcommands from their own files.
var root = &cobra.Command{
	Use:           "pplproxy",
	Short:         "Answer PPL in front of an OpenSearch or Elasticsearch cluster",
	SilenceUsage:  true,
	SilenceErrors: true,
}

// exitCode ends the process with that code, after a command has said why itself.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

func main() {
	err := root.Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "pplproxy:", err)
		os.Exit(2)
	}
}
