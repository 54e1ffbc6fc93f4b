package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	redrawEvery = 2 * time.Second
	clearScreen = "\x1b[H\x1b[2J"
)

// follow prints new rows as they arrive, or else redraws the whole answer on a terminal.
func (s *Session) follow(ctx context.Context, query string) error {
	params := url.Values{"follow": {"true"}, "format": {"ndjson"}}
	maps.Copy(params, s.Params)
	if s.Format == "csv" {
		params.Set("format", "csv")
	}
	response, err := s.Client.post(ctx, routeOf(query), query, params)
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == "NOT_FOLLOWABLE" && terminalWidth(os.Stdout) > 0 {
		return s.redraw(ctx, query)
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	printWarnings(response)
	lines := bufio.NewReader(response.Body)
	for isInQuotes := false; ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the stream ended, and its last line may say why: %w", err)
		}
		// An idle tail sends blanks before a line of JSON, and empty lines between those of CSV.
		if s.Format != "csv" {
			line = strings.TrimLeft(line, " ")
		}
		if line == "\n" && !isInQuotes {
			continue
		}
		isInQuotes = s.Format == "csv" && isInQuotes != (strings.Count(line, `"`)%2 == 1)
		if s.Format != "csv" && s.Format != "ndjson" {
			line = textLine(gjson.Parse(line))
		}
		if _, err := os.Stdout.WriteString(line); err != nil {
			return err
		}
	}
}

// textLine has a row's values with tabs between.
func textLine(row gjson.Result) string {
	var cells []string
	for _, cell := range row.ForEach {
		cells = append(cells, "")
		if cell.Type != gjson.Null {
			cells[len(cells)-1] = shown(cell)
		}
	}
	return strings.Join(cells, "\t") + "\n"
}

// redraw outlasts a proxy or cluster that is away for a while.
func (s *Session) redraw(ctx context.Context, query string) error {
	for first := true; ; first = false {
		started := time.Now()
		response, err := s.Client.post(ctx, routeOf(query), query, s.paramsFor(query))
		if err == nil {
			fmt.Print(clearScreen)
			err = s.print(response, started)
			printWarnings(response)
		}
		if refused, ok := errors.AsType[*refusal](err); err != nil && (first || (ok && !refused.mayPass())) {
			return err
		} else if err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "error:", printable(err.Error()))
		}
		select {
		case <-time.After(max(redrawEvery, time.Since(started))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
