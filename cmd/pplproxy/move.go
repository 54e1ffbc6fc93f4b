package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"pplproxy/migrate/move"
	"pplproxy/migrate/move/route"
)

func init() {
	f := &queryFlags{}
	var spec route.Spec
	var timeout time.Duration
	var ignored string
	parent := &cobra.Command{
		Use:   "move",
		Short: "Move live indices to another cluster, and back",
		Example: `  pplproxy move start orders --index 'orders*' --to new
  pplproxy move switch orders`,
	}
	f.addConnection(parent.PersistentFlags())
	add := func(use, short string, args cobra.PositionalArgs, run func(call moveCall) error) *cobra.Command {
		command := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(command *cobra.Command, args []string) error {
			client, err := f.client()
			if err != nil {
				return err
			}
			ctx, stop := interruptible(command)
			defer stop()
			path := "/_pplproxy/moves"
			for _, name := range args {
				path += "/" + url.PathEscape(name)
			}
			return run(func(method, action string, body, reply any) error {
				return client.Call(ctx, method, path+action, body, reply)
			})
		}}
		parent.AddCommand(command)
		return command
	}
	name := oneArgument("the move's name")
	start := add("start NAME --index PATTERN --to CLUSTER", "Copy indices, and return when the copy follows them", name, func(call moveCall) error {
		return startMove(call, spec)
	})
	start.Flags().StringVar(&spec.Index, "index", "", "names or patterns with *, separated by commas")
	start.Flags().StringVar(&spec.From, "from", "upstream", "the cluster that serves them now")
	start.Flags().StringVar(&spec.To, "to", "", "the cluster to copy them to")
	start.Flags().IntVar(&spec.DocumentsPerSecond, "documents-per-second", 0, "most documents to copy in a second (default no limit)")
	add("status [NAME]", "Show the moves", cobra.MaximumNArgs(1), func(call moveCall) error {
		var reply struct {
			move.Status
			Moves []move.Status
		}
		if err := call(http.MethodGet, "", nil, &reply); err != nil {
			return err
		} else if reply.Name != "" {
			return printMoves(reply.Status)
		}
		return printMoves(reply.Moves...)
	})
	for action, short := range map[string]string{"switch": "Have the new cluster serve the indices", "revert": "Have the old cluster serve them again"} {
		flags := add(action+" NAME", short, name, func(call moveCall) error {
			var status move.Status
			params := url.Values{"timeout": {timeout.String()}, "ignore": {ignored}}
			if err := call(http.MethodPost, "/"+action+"?"+params.Encode(), nil, &status); err != nil {
				return err
			}
			return printMoves(status)
		}).Flags()
		flags.DurationVar(&timeout, "timeout", move.DefaultPatience, "longest wait for the copy to come close")
		flags.StringVar(&ignored, "ignore", "", "names or patterns of pipelines, scripts and templates to neither copy nor check")
	}
	add("delete NAME", "Stop the copying; the indices stay where they are served", name, func(call moveCall) error {
		return call(http.MethodDelete, "", nil, &struct{}{})
	})
	root.AddCommand(parent)
}

// moveCall sends a request about the move that the command names.
type moveCall func(method, action string, body, reply any) error

func startMove(call moveCall, spec route.Spec) error {
	var status move.Status
	var copied, total atomic.Int64
	err := call(http.MethodPut, "", spec, &status)
	bar := showProgress("documents", func() (int64, int64) { return copied.Load(), total.Load() })
	for err == nil && status.State == move.Copying {
		copied.Store(status.Progress.Copied)
		total.Store(status.Progress.Total)
		time.Sleep(500 * time.Millisecond)
		status = move.Status{}
		err = call(http.MethodGet, "", nil, &status)
	}
	bar.stop()
	if err == nil {
		err = printMoves(status)
	}
	if err == nil && status.State == move.Failed {
		return exitCode(1)
	}
	return err
}

func printMoves(moves ...move.Status) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "name\tindex\tstate\tserved by\tcopied\tlag\treason")
	for _, s := range moves {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d of %d\t%.1f s\t%s\n", s.Name, s.Index, s.State, s.Serving, s.Progress.Copied, s.Progress.Total, s.Lag.Seconds, s.Reason)
	}
	return table.Flush()
}
