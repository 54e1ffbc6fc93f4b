package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"pplproxy/cluster"
	"pplproxy/cmd/pplproxy/cli"
	"pplproxy/internal/textfile"
)

type queryFlags struct {
	url, format, file, user, caCert, timeZone string
	headers, params                           []string
	export, follow, requests                  bool
}

func init() {
	f := &queryFlags{}
	command := &cobra.Command{
		Use:   "query ['PPL or SQL']",
		Short: "Run a query, or open a prompt",
		Long: `Run a query that is given as an argument, in a file or on standard input, or else open a prompt.

Exit codes: 0 answered, 1 query rejected, 2 wrong usage, 3 proxy or cluster unavailable, 4 access denied, 130 interrupted.`,
		Example: `  pplproxy query 'source=logs | stats count() by host'
  pplproxy query 'SELECT host, count(*) FROM logs GROUP BY host'
  pplproxy query --export --format csv 'source=logs' > logs.csv`,
		RunE: f.run,
	}
	flags := command.Flags()
	f.addConnection(flags)
	flags.StringVar(&f.format, "format", "", strings.Join(cli.Formats, ", ")+" (default table on a terminal, else tsv)")
	flags.StringVarP(&f.file, "file", "f", "", "read the query from this file; - for standard input")
	flags.BoolVar(&f.export, "export", false, "stream every row, past the row limit, as csv or ndjson")
	flags.BoolVar(&f.follow, "follow", false, "print new rows as they arrive; on a terminal, redraw a query that aggregates")
	flags.BoolVar(&f.requests, "requests", false, "have explain show the plans and the requests, not a summary")
	flags.StringVar(&f.timeZone, "time-zone", "", "zone in which times are written and shown, such as Europe/Berlin (default UTC)")
	flags.StringArrayVar(&f.params, "param", nil, "extra URL parameter, such as pushdown=false")
	root.AddCommand(command)
}

func (f *queryFlags) addConnection(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "url", "", "address of the proxy (default $PPLPROXY_URL, or http://127.0.0.1:9201)")
	flags.StringVarP(&f.user, "user", "u", "", "NAME or NAME:PASSWORD; else the password is $PPLPROXY_PASSWORD, or asked for")
	flags.StringVar(&f.caCert, "ca-cert", "", "PEM file of the authority that signed the proxy's certificate")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "extra header, such as 'Cache-Control: no-cache'")
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (f *queryFlags) run(command *cobra.Command, args []string) error {
	session, err := f.session()
	if err != nil {
		return err
	}
	if len(args) == 0 && f.file == "" && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
		return session.Prompt(command.Context())
	}
	query, err := f.query(args)
	if err != nil {
		return err
	}
	if strings.TrimSpace(query) == "" {
		return errors.New("the query is empty")
	}
	if code := session.Run(command.Context(), query); code != 0 {
		return exitCode(code)
	}
	return nil
}

func (f *queryFlags) query(args []string) (string, error) {
	var data []byte
	var err error
	switch {
	case len(args) > 1 || (len(args) == 1 && f.file != ""):
		return "", errors.New("give one query, in quotes: pplproxy query 'source=logs | head'")
	case len(args) == 1 && args[0] != "-":
		return args[0], nil
	case f.file == "" || f.file == "-":
		data, err = io.ReadAll(os.Stdin)
	default:
		data, err = os.ReadFile(f.file)
	}
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}

func (f *queryFlags) session() (*cli.Session, error) {
	session := &cli.Session{Format: strings.ToLower(f.format), Params: url.Values{}, Follow: f.follow, Requests: f.requests}
	if f.follow && (f.export || session.Format == "json") {
		return nil, errors.New("--follow goes with neither --export nor --format json; try --format ndjson")
	}
	if f.export {
		if session.Format = cmp.Or(session.Format, "csv"); session.Format != "csv" && session.Format != "ndjson" {
			return nil, errors.New("--export needs --format csv or ndjson")
		}
		session.Params.Set("export", "true")
	}
	if session.Format != "" && !slices.Contains(cli.Formats, session.Format) {
		return nil, fmt.Errorf("--format must be one of %s", strings.Join(cli.Formats, ", "))
	}
	for _, param := range f.params {
		name, text, _ := strings.Cut(param, "=")
		session.Params.Add(name, text)
	}
	var err error
	session.Client, err = f.client()
	return session, err
}

func (f *queryFlags) client() (*cli.Client, error) {
	address := cmp.Or(f.url, os.Getenv("PPLPROXY_URL"), "http://127.0.0.1:9201")
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" {
		return nil, errors.New("--url must look like http://127.0.0.1:9201")
	}
	authorities, err := cluster.ReadAuthorities(f.caCert)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: authorities}
	header, err := f.header()
	return &cli.Client{URL: address, Header: header, TimeZone: f.timeZone, HTTP: &http.Client{Transport: transport}}, err
}

func (f *queryFlags) header() (http.Header, error) {
	request := &http.Request{Header: http.Header{}}
	for _, line := range f.headers {
		name, text, ok := strings.Cut(line, ":")
		if !ok {
			return nil, errors.New("--header must look like 'Name: value'")
		}
		request.Header.Add(strings.TrimSpace(name), strings.TrimSpace(text))
	}
	if f.user == "" {
		return request.Header, nil
	}
	name, password, _ := strings.Cut(f.user, ":")
	if password = cmp.Or(password, os.Getenv("PPLPROXY_PASSWORD")); password == "" && isTerminal(os.Stdin) {
		fmt.Fprintf(os.Stderr, "password of %s: ", name)
		typed, err := term.ReadPassword(int(os.Stdin.Fd()))
		fmt.Fprintln(os.Stderr)
		if err != nil {
			return nil, err
		}
		password = string(typed)
	}
	request.SetBasicAuth(name, password)
	return request.Header, nil
}
