package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/tidwall/gjson"
	"golang.org/x/term"
)

// The exit codes. 2 is for wrong usage.
const (
	exitRejected    = 1
	exitUnavailable = 3
	exitDenied      = 4
	exitInterrupted = 130
)

const pplRoute = "/_plugins/_ppl"

// Formats are the values of Session.Format.
var Formats = []string{"table", "tsv", "csv", "json", "ndjson"}

// Session runs queries and prints their answers on the standard streams.
type Session struct {
	Client *Client
	// Format is empty for a table on a terminal and tsv elsewhere.
	Format string
	// Params go in the URL of each query.
	Params url.Values
	// Requests has explain show the plans and requests in place of a summary.
	Requests bool
	// Follow keeps a query running until Ctrl-C.
	Follow bool
}

// terminalWidth is zero for what is not a terminal.
func terminalWidth(f *os.File) int {
	if !term.IsTerminal(int(f.Fd())) {
		return 0
	}
	if width, _, _ := term.GetSize(int(f.Fd())); width > 0 {
		return width
	}
	return 80
}

// Run answers one query, and returns the exit code. Ctrl-C cancels it.
func (s *Session) Run(ctx context.Context, query string) int {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	run := s.run
	if s.Follow {
		run = s.follow
	}
	err := run(ctx, query)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "cancelled")
		return exitInterrupted
	}
	fmt.Fprint(os.Stderr, describeError(err, query, terminalWidth(os.Stderr)))
	switch refused, ok := errors.AsType[*refusal](err); {
	case !ok || refused.mayPass():
		return exitUnavailable
	case refused.status == http.StatusUnauthorized || refused.status == http.StatusForbidden:
		return exitDenied
	}
	return exitRejected
}

var diffCommand = regexp.MustCompile(`(?i)\|\s*diff\s`)

func (s *Session) paramsFor(query string) url.Values {
	params := url.Values{}
	if s.drawsTables() && diffCommand.MatchString(query) {
		params.Set("diff_shares", "true")
	}
	maps.Copy(params, s.Params)
	return params
}

func (s *Session) run(ctx context.Context, query string) error {
	params, started := s.paramsFor(query), time.Now()
	streams := s.Format == "csv" || s.Format == "ndjson"
	if streams {
		params.Set("format", s.Format)
	}
	response, err := s.ask(ctx, query, params, started)
	if err != nil {
		return err
	}
	if streams {
		err = s.copyBody(response)
	} else {
		err = s.print(response, started)
	}
	printWarnings(response)
	return err
}

// ask shows how a query gets on until its answer comes.
func (s *Session) ask(ctx context.Context, query string, params url.Values, started time.Time) (*http.Response, error) {
	if s.drawsTables() && routeOf(query) == pplRoute {
		response, err := s.watch(ctx, query, params, started)
		if refused, ok := errors.AsType[*refusal](err); !ok || refused.code != jobNotFound {
			return response, err
		}
		fmt.Fprintln(os.Stderr, "warning: the job was not found, so the query runs again; behind a load balancer, set peers on the proxies")
	}
	defer showProgress(started)()
	return s.Client.post(ctx, routeOf(query), query, params)
}

func (s *Session) drawsTables() bool {
	return (s.Format == "" || s.Format == "table") && terminalWidth(os.Stdout) > 0
}

func printWarnings(response *http.Response) {
	for _, warning := range append(response.Header.Values("Warning"), response.Trailer.Values("Warning")...) {
		if unquoted, err := strconv.Unquote(warning[max(strings.IndexByte(warning, '"'), 0):]); err == nil {
			fmt.Fprintln(os.Stderr, "warning:", printable(unquoted))
		}
	}
}

func (s *Session) copyBody(response *http.Response) error {
	defer func() { _ = response.Body.Close() }()
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		return fmt.Errorf("the output is incomplete, and its last line may say why: %w", err)
	}
	if s.Format == "csv" {
		fmt.Println()
	}
	return nil
}

func (s *Session) print(response *http.Response, started time.Time) error {
	body, err := readAll(response)
	if err != nil {
		return fmt.Errorf("the answer broke off: %w", err)
	}
	took, answer, width := time.Since(started).Round(time.Millisecond), gjson.Parse(body), terminalWidth(os.Stdout)
	var out string
	switch {
	case !gjson.Valid(body) || !answer.Get("schema").Exists() && !answer.Get("calcite").Exists():
		return errors.New("the answer is not a PPL result; is --url right?")
	case s.Format == "json":
		out = strings.TrimSpace(body) + "\n"
	case answer.Get("pplproxy").Exists() && !s.Requests && !answer.Get("calcite.extended").Exists():
		out = summary(answer.Get("pplproxy"))
	case answer.Get("calcite").Exists():
		for name, plan := range answer.Get("calcite").ForEach {
			out += name.Str + ":\n" + plan.String() + "\n"
		}
	case s.Format == "tsv" || (s.Format == "" && width == 0):
		out = resultOf(answer).tsv()
	default:
		r := resultOf(answer)
		out = r.withoutShares().table(width)
		if width > 0 {
			out += r.chart(width) + r.shares(width) + fmt.Sprintf("%s in %s\n", counted(len(r.rows), "row"), took)
		}
	}
	_, err = os.Stdout.WriteString(out)
	return err
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// showProgress spins on a terminal once a query is slow, until the returned function is called.
func showProgress(started time.Time) (stop func()) {
	if terminalWidth(os.Stderr) == 0 {
		return func() {}
	}
	const patience, frameTime, clearLine = 500 * time.Millisecond, 100 * time.Millisecond, "\r\x1b[K"
	done := make(chan struct{})
	go func() {
		for frame, wait := 0, patience; ; frame, wait = frame+1, frameTime {
			select {
			case <-time.After(wait):
				fmt.Fprintf(os.Stderr, "%s%c running for %.1fs; Ctrl-C cancels", clearLine, `|/-\`[frame%4], time.Since(started).Seconds())
			case <-done:
				if frame > 0 {
					fmt.Fprint(os.Stderr, clearLine)
				}
				close(done)
				return
			}
		}
	}()
	return func() {
		done <- struct{}{}
		<-done
	}
}

// describeError points at the place of a refusal. width is zero for no limit.
func describeError(err error, query string, width int) string {
	out := "error: " + printable(err.Error()) + "\n"
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return out
	}
	if lines := strings.Split(query, "\n"); refused.line > 0 && refused.line <= len(lines) && refused.column > 0 {
		line := []rune(strings.ReplaceAll(strings.TrimRight(lines[refused.line-1], "\r"), "\t", " "))
		at := min(refused.column-1, len(line))
		margin, before, after := fmt.Sprintf("%3d | ", refused.line), string(line[:at]), string(line[at:])
		if room := width - len(margin); width > 0 && text.StringWidth(before+after) >= room {
			if kept := max(room/2, 1); at > kept {
				before = "…" + string(line[at-kept:at])
			}
			after = text.Snip(after, max(room-text.StringWidth(before), 2), "…")
		}
		before, after = printable(before), printable(after)
		out += margin + before + after + "\n" + strings.Repeat(" ", len(margin)+text.StringWidth(before)) + "^\n"
	}
	if refused.suggestion != "" {
		out += "hint: " + printable(refused.suggestion) + "\n"
	}
	return out
}
