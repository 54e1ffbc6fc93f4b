package main

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"pplproxy/migrate/move"
	"pplproxy/migrate/move/route"
)

func init() {
	f := &queryFlags{}
	var asked specFlags
	var timeout time.Duration
	var ignored, format string
	var setsAside bool
	parent := &cobra.Command{
		Use:   "move",
		Short: "Move live indices to another cluster or reshape them, and go back",
		Example: `  pplproxy move plan orders --index 'orders*' --to new
  pplproxy move start orders --index 'orders*' --to new
  pplproxy move switch orders
  pplproxy move start smaller --index logs --to upstream --settings '{"number_of_shards": 1}'`,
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
			if len(args) == 0 && command.Name() == "plan" {
				args = []string{"planned"}
			}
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
	withSpec := func(run func(moveCall, route.Spec) error) func(moveCall) error {
		return func(call moveCall) error {
			spec, err := asked.spec()
			if err != nil {
				return err
			}
			return run(call, spec)
		}
	}
	plan := add("plan [NAME] --index PATTERN --to CLUSTER", "Show what a move would do and meet; exit with 1 if it could not start",
		cobra.MaximumNArgs(1), withSpec(func(call moveCall, spec route.Spec) error { return planMove(call, spec, timeout, format) })).Flags()
	asked.add(plan)
	plan.DurationVar(&timeout, "timeout", move.DefaultPatience, "longest search for documents that the new mapping would reject")
	plan.StringVar(&format, "format", "table", "table or json")
	start := add("start NAME --index PATTERN --to CLUSTER", "Copy indices, and return when the copy follows them", name, withSpec(startMove))
	asked.add(start.Flags())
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
	for action, short := range map[string]string{"switch": "Have the new side serve the indices", "revert": "Have the old side serve them again"} {
		flags := add(action+" NAME", short, name, func(call moveCall) error {
			var status move.Status
			params := url.Values{"timeout": {timeout.String()}, "ignore": {ignored}, "set_aside": {strconv.FormatBool(setsAside)}}
			if err := call(http.MethodPost, "/"+action+"?"+params.Encode(), nil, &status); err != nil {
				return err
			}
			return printMoves(status)
		}).Flags()
		flags.DurationVar(&timeout, "timeout", move.DefaultPatience, "longest wait for the copy to come close")
		flags.StringVar(&ignored, "ignore", "", ignoreHelp)
		flags.BoolVar(&setsAside, "set-aside", false, "go on without the rejected documents, and keep them in .pplproxy-move-aside")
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
	r := newMoveReport(os.Stdout)
	r.row("name", "index", "state", "served by", "copied", "rate", "time left", "lag", "reason")
	for _, s := range moves {
		left := "unknown"
		if seconds := s.Progress.SecondsLeft; seconds != nil {
			left = (time.Duration(*seconds) * time.Second).String()
		}
		r.row(s.Name, s.Index, s.State, s.Serving, fmt.Sprintf("%d of %d", s.Progress.Copied, s.Progress.Total),
			fmt.Sprintf("%d/s", s.Progress.Rate), left, fmt.Sprintf("%.1f s", s.Lag.Seconds), s.Reason)
	}
	for _, s := range moves {
		r.heading("Rejected in "+s.Name+":", len(s.Rejected))
		r.rejected(s.Rejected)
	}
	return r.Flush()
}
