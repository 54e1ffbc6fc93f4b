package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"pplproxy/internal/textfile"
	"pplproxy/migrate/move/mirror"
	"pplproxy/migrate/move/route"
)

// specFlags are those with which a move is planned and started.
type specFlags struct {
	route.Spec
	settings, mappings string
}

func (f *specFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.Index, "index", "", "names, aliases or patterns with *, separated by commas")
	flags.StringVar(&f.From, "from", "upstream", "the cluster that serves them now")
	flags.StringVar(&f.To, "to", "", "the cluster to copy them to; the same as --from reshapes them in place")
	flags.StringVar(&f.settings, "settings", "", "JSON, or @FILE, to lay over each index's settings")
	flags.StringVar(&f.mappings, "mappings", "", "JSON, or @FILE, to lay over each index's mappings")
	flags.StringVar(&f.Ignore, "ignore", "", ignoreHelp)
	flags.IntVar(&f.DocumentsPerSecond, "documents-per-second", 0, "most documents to copy in a second (default no limit)")
}

const ignoreHelp = "names or patterns of pipelines, scripts and templates to neither copy nor check"

func (f *specFlags) spec() (spec route.Spec, err error) {
	spec = f.Spec
	if spec.Settings, err = jsonOrFile(f.settings); err != nil {
		return spec, fmt.Errorf("--settings: %w", err)
	}
	if spec.Mappings, err = jsonOrFile(f.mappings); err != nil {
		return spec, fmt.Errorf("--mappings: %w", err)
	}
	return spec, nil
}

func jsonOrFile(text string) (object json.RawMessage, err error) {
	if text == "" {
		return nil, nil
	}
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if text, err = textfile.Decode(data); err != nil {
			return nil, err
		}
	}
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return nil, fmt.Errorf("give JSON, or @ and the name of a file that has it: %w", err)
	}
	return object, nil
}

func planMove(call moveCall, spec route.Spec, timeout time.Duration, format string) error {
	if format != "table" && format != "json" {
		return fmt.Errorf("--format must be table or json, not %q", format)
	}
	var plan mirror.Plan
	params := url.Values{"dry_run": {"true"}, "timeout": {timeout.String()}}
	err := call(http.MethodPut, "?"+params.Encode(), spec, &plan)
	if err == nil && format == "json" {
		encoder := json.NewEncoder(os.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		err = encoder.Encode(plan)
	} else if err == nil {
		err = printPlan(os.Stdout, plan)
	}
	if err == nil && !plan.CanStart {
		return exitCode(1)
	}
	return err
}

// moveReport prints tables whose cells may hold users' text.
type moveReport struct{ *tabwriter.Writer }

func newMoveReport(to io.Writer) moveReport {
	return moveReport{tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)}
}

func (r moveReport) row(cells ...string) {
	for i, cell := range cells {
		if strings.ContainsFunc(cell, unicode.IsControl) {
			cells[i] = strconv.Quote(cell)
		}
	}
	_, _ = fmt.Fprintln(r, strings.Join(cells, "\t")) // Flush reports a failure
}

func (r moveReport) heading(title string, items int) {
	if items > 0 {
		r.row()
		r.row(title)
	}
}

func (r moveReport) rejected(list []mirror.Rejection) {
	for _, each := range list {
		r.row("", each.Index, each.ID, each.Reason)
	}
}

func printPlan(to io.Writer, plan mirror.Plan) error {
	r := newMoveReport(to)
	sized := func(kind, name string, size mirror.Size, shards string) {
		r.row(kind, name, humanize.Comma(size.Documents), humanize.Bytes(uint64(size.Bytes)), shards)
	}
	r.row("kind", "name", "documents", "bytes", "shards")
	for _, x := range plan.Indices {
		shards := strconv.Itoa(x.Shards)
		if x.ShardsOfCopy != x.Shards {
			shards += " to " + strconv.Itoa(x.ShardsOfCopy)
		}
		sized("index", x.Name, x.Size, shards)
	}
	for _, stream := range plan.Streams {
		sized("data stream", stream.Name, stream.Size, "")
	}
	for _, alias := range plan.Aliases {
		sized("alias", alias.Name, alias.Size, "")
	}
	sized("total", "", plan.Size, "")
	if estimate := plan.Estimate; estimate != nil {
		r.heading("Estimated time: "+time.Duration(estimate.Seconds*float64(time.Second)).Round(time.Second).String(), 1)
		r.row("  " + estimate.Method)
	}
	r.heading("Copied:", len(plan.Copied))
	for _, what := range plan.Copied {
		r.row("  - " + what)
	}
	r.heading("Left to you:", len(plan.Left))
	for _, chore := range plan.Left {
		r.row("  - " + chore.What + ": " + chore.Remedy)
	}
	r.heading(fmt.Sprintf("Rejected: %d of the %s documents that were tried. They stop a switch until they are mended or set aside.",
		len(plan.Rejected), humanize.Comma(plan.Checked)), len(plan.Rejected))
	r.rejected(plan.Rejected)
	r.heading("Obstacles:", len(plan.Obstacles))
	for _, obstacle := range plan.Obstacles {
		r.row("  - Stops the " + obstacle.Stops + ": " + obstacle.Problem)
		r.row("    Remedy: " + obstacle.Remedy)
	}
	if plan.CanStart {
		r.heading("The move can start.", 1)
	} else {
		r.heading("The move cannot start.", 1)
	}
	return r.Flush()
}
