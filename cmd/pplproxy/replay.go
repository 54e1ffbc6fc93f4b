package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"pplproxy/migrate/capture"
	"pplproxy/migrate/compare"
	"pplproxy/migrate/replay"
)

type replayFlags struct {
	sides
	report    string
	tolerance float64
	timeout   time.Duration
}

func init() {
	f := &replayFlags{}
	command := &cobra.Command{
		Use:   "replay --from URL --to URL CAPTURE",
		Short: "Send captured reads, or a file of PPL or SQL queries, to two endpoints and compare the answers",
		Long: `Send captured reads, or a file of PPL or SQL queries, to two endpoints and compare the answers. - is standard input.

Exit codes: 0 no answer differs, 1 some do, 2 none differs but a read failed or none was answered.`,
		Example: `  pplproxy replay --from http://cluster:9200 --to http://127.0.0.1:9201 queries.ppl`,
		Args:    oneArgument("one capture or file of queries"),
		RunE:    f.run,
	}
	f.addFlags(command)
	command.Flags().StringVar(&f.report, "report", "replay.html", "where to write the HTML report")
	command.Flags().Float64Var(&f.tolerance, "tolerance", compare.DefaultTolerance, "relative error allowed between floats")
	command.Flags().DurationVar(&f.timeout, "timeout", 5*time.Minute, "longest wait for the two answers to one read")
	root.AddCommand(command)
}

func (f *replayFlags) run(command *cobra.Command, args []string) error {
	from, to, err := f.connect()
	if err != nil {
		return err
	}
	lines, err := f.read(args[0])
	if err != nil {
		return err
	}
	file, err := os.Create(f.report)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	ctx, stop := interruptible(command)
	defer stop()
	report := &replay.Report{File: filepath.Base(args[0]), From: withoutCredentials(f.from), To: withoutCredentials(f.to)}
	var done atomic.Int64
	bar, out := showProgress("reads", func() (int64, int64) { return done.Load(), int64(len(lines)) }), bufio.NewWriter(os.Stdout)
	for i, line := range lines {
		bounded, cancel := context.WithTimeout(ctx, f.timeout)
		result := replay.One(bounded, line, from, to, i%2 == 1, f.tolerance)
		cancel()
		if ctx.Err() != nil {
			break
		}
		report.Results = append(report.Results, result)
		if result.Outcome != compare.Same {
			bar.print(out, fmt.Sprintf("%s\tline %d\t%s\n", result.Outcome, line.Number, strings.Join(strings.Fields(result.Why), " ")))
		}
		done.Add(1)
	}
	bar.stop()
	if err := cmp.Or(out.Flush(), report.WriteHTML(file), file.Close()); err != nil {
		return err
	}
	return cmp.Or(context.Cause(ctx), f.conclude(report))
}

func (f *replayFlags) read(path string) ([]capture.Line, error) {
	if f.tolerance < 0 || f.timeout <= 0 {
		return nil, errors.New("--tolerance must not be negative, and --timeout must be above 0")
	}
	if filepath.Clean(path) == filepath.Clean(f.report) {
		return nil, errors.New("--report would overwrite the input")
	}
	var data []byte
	var err error
	if path == "-" {
		data, err = io.ReadAll(os.Stdin)
	} else {
		data, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	lines, err := capture.Parse(data, func(warning string) { fmt.Fprintf(os.Stderr, "pplproxy: %s: %s\n", path, warning) })
	if err == nil && len(lines) == 0 {
		err = errors.New("it holds no read")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return lines, nil
}

func (f *replayFlags) conclude(report *replay.Report) error {
	var parts []string
	counts := report.Counts()
	for _, count := range counts {
		parts = append(parts, fmt.Sprintf("%d %s", count.Reads, count.Outcome))
	}
	fmt.Fprintf(os.Stderr, "%s; the report is %s\n", strings.Join(parts, ", "), f.report)
	switch {
	case counts[compare.Different].Reads > 0:
		return exitCode(1)
	case counts[compare.Failed].Reads > 0 || counts[compare.Rejected].Reads == len(report.Results):
		return exitCode(2)
	}
	return nil
}
