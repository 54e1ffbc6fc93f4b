package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"pplproxy/migrate/verify"
)

func init() {
	s := &sides{}
	command := &cobra.Command{
		Use:   "verify --from URL --to URL PATTERN",
		Short: "Compare the mappings, the settings and every document of indices on two clusters",
		Long: `Compare the mappings, the settings and every document of indices on two clusters, and print a line for each difference:
missing, extra, different, mapping or setting, then the index, then the id or the setting.

Exit codes: 0 equal, 1 not equal, 2 the comparison failed.`,
		Example: `  pplproxy verify --from http://old:9200 --to http://new:9200 'logs-*'`,
		Args:    oneArgument("one index pattern, in quotes if it has a *"),
		RunE:    func(command *cobra.Command, args []string) error { return runVerify(command, s, args[0]) },
	}
	s.addFlags(command)
	root.AddCommand(command)
}

func runVerify(command *cobra.Command, s *sides, pattern string) (err error) {
	check := &verify.Check{Pattern: pattern}
	if check.From, check.To, err = s.connect(); err != nil {
		return err
	}
	ctx, stop := interruptible(command)
	defer stop()
	bar := showProgress("documents", func() (int64, int64) { return check.Read.Load(), check.Total.Load() })
	out := bufio.NewWriter(os.Stdout)
	check.Report = func(d verify.Difference) {
		if strings.ContainsFunc(d.ID, unicode.IsControl) || strings.HasPrefix(d.ID, `"`) {
			d.ID = strconv.Quote(d.ID)
		}
		bar.print(out, fmt.Sprintf("%s\t%s\t%s\n", d.Kind, d.Index, d.ID+d.Detail))
	}
	summary, err := check.Run(ctx)
	bar.stop()
	if err := cmp.Or(err, out.Flush()); err != nil {
		return err
	}
	found := summary.Found
	fmt.Fprintf(os.Stderr, "indices: %d; documents: %d equal, %d missing, %d extra, %d different; mapping differences: %d\n",
		summary.Indices, summary.Equal, found[verify.Missing], found[verify.Extra], found[verify.Different], found[verify.Mapping]+found[verify.Setting])
	if len(found) > 0 {
		return exitCode(1)
	}
	return nil
}
