package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"pplproxy/catalog"
	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/config"
	"pplproxy/engine"
	"pplproxy/pushdown/read/gaps"
)

func init() {
	var user, pattern string
	command := &cobra.Command{
		Use:   "check --upstream URL",
		Short: "Say what works for a user on a cluster",
		Long: `Say what works for a user on a cluster, and what to grant for the rest. It takes the same config as serve,
and changes nothing.

Exit codes: 0 queries work, 1 they cannot, 2 wrong usage.`,
		Example: `  pplproxy check --upstream https://search:9200 --user ann --index 'logs-*'`,
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return runCheck(command, user, pattern) },
	}
	config.AddFlags(command.Flags())
	command.Flags().StringVarP(&user, "user", "u", "", "NAME or NAME:PASSWORD; else the password is $PPLPROXY_PASSWORD, or asked for")
	command.Flags().StringVar(&pattern, "index", "*", "the indices that the user will query")
	root.AddCommand(command)
}

func runCheck(command *cobra.Command, user, pattern string) error {
	c, err := config.Load(command.Flags())
	if err != nil {
		return err
	}
	header, err := (&queryFlags{user: user}).header()
	if err != nil {
		return err
	}
	upstream, err := cluster.New(cluster.Options{URL: c.Upstream, Connection: c.Access.Connection})
	if err != nil {
		return err
	}
	known, err := catalog.New(cluster.Set{"": upstream}, int64(c.Limits.Memory/catalogShare))
	if err != nil {
		return err
	}
	ctx, stop := interruptible(command)
	defer stop()
	proofs := &gaps.Store{Index: c.Limits.ProofIndex, Secret: c.Limits.ProofSecret}
	findings := engine.CheckUp(cluster.WithCaller(ctx, cluster.Caller{Header: header}), known, pattern, proofs)
	for _, finding := range findings {
		verdict := "ok"
		if finding.Problem != "" {
			verdict = "no: " + finding.Problem
		} else if finding.Note != "" {
			verdict += ": " + finding.Note
		}
		fmt.Printf("%-18s %s\n", finding.Feature, verdict)
	}
	if findings[0].Problem != "" {
		return exitCode(1)
	}
	return nil
}
