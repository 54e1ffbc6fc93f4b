package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"syscall"

	"github.com/spf13/cobra"

	"pplproxy/cluster"
)

// sides are the two endpoints that verify and replay compare.
type sides struct{ from, to, fromCA, toCA string }

func (s *sides) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&s.from, "from", "", "URL of the side that is taken as right, with user:password@ if need be (default $PPLPROXY_FROM)")
	flags.StringVar(&s.to, "to", "", "URL of the side to check (default $PPLPROXY_TO)")
	flags.StringVar(&s.fromCA, "from-ca-cert", "", "PEM file of the authority that signed the certificate of --from")
	flags.StringVar(&s.toCA, "to-ca-cert", "", "PEM file of the authority that signed the certificate of --to")
}

func (s *sides) connect() (from, to *cluster.Cluster, err error) {
	if from, err = connectSide("from", "PPLPROXY_FROM", &s.from, s.fromCA); err == nil {
		to, err = connectSide("to", "PPLPROXY_TO", &s.to, s.toCA)
	}
	return from, to, err
}

func connectSide(flag, variable string, address *string, caFile string) (*cluster.Cluster, error) {
	*address = cmp.Or(*address, os.Getenv(variable))
	if *address == "" {
		return nil, fmt.Errorf("give --%s URL, or set %s", flag, variable)
	}
	c, err := cluster.New(cluster.Options{Name: withoutCredentials(*address), URL: *address, Connection: cluster.Connection{CACert: caFile}})
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	return c, nil
}

var userInfo = regexp.MustCompile(`//[^/]*@`)

func withoutCredentials(address string) string { return userInfo.ReplaceAllString(address, "//") }

func oneArgument(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("give %s", what)
		}
		return nil
	}
}

// interruptible lets a command free what it holds on the clusters before it ends.
func interruptible(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}
