package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/peterh/liner"
)

const promptHelp = `Type a query and Enter, such as: source=logs | stats count() by host
SQL works too: SELECT host, count(*) FROM logs GROUP BY host
End a line with | or \ to go on. Tab completes; Up and Ctrl-R search the history.
help lists the commands, and help NAME describes a command or a function.
Ctrl-C cancels; exit or Ctrl-D leaves.
`

// Prompt reads and answers queries until the user leaves.
func (s *Session) Prompt(ctx context.Context) error {
	editor := liner.NewLiner()
	defer func() { _ = editor.Close() }()
	editor.SetCtrlCAborts(true)
	editor.SetMultiLineMode(true)
	editor.SetTabCompletionStyle(liner.TabPrints)
	completer := &completer{ctx: ctx, client: s.Client}
	editor.SetWordCompleter(completer.complete)
	history := openHistory()
	if history != nil {
		defer func() { _ = history.Close() }()
		_, _ = editor.ReadHistory(history) // a damaged history is no reason to stop
	}
	fmt.Print(promptHelp)
	s.Client.warnIfUnreachable(ctx)
	for {
		query, err := readQuery(editor, completer)
		switch word := strings.ToLower(strings.Trim(query, "; \t")); {
		case errors.Is(err, liner.ErrPromptAborted), err == nil && word == "":
		case errors.Is(err, io.EOF), word == "exit", word == "quit":
			fmt.Println()
			return nil
		case err != nil:
			return err
		case word == "help":
			fmt.Print(promptHelp, "\n", commandList(terminalWidth(os.Stdout)))
		case helpRequest.MatchString(word):
			fmt.Print(helpOn(helpRequest.FindStringSubmatch(word)[1], terminalWidth(os.Stdout)))
		default:
			entry := strings.ReplaceAll(query, "\n", " ")
			editor.AppendHistory(entry)
			if history != nil {
				_, _ = fmt.Fprintln(history, entry)
			}
			s.Run(ctx, query)
		}
	}
}

func readQuery(editor *liner.State, c *completer) (string, error) {
	c.forget()
	for prompt := "ppl> "; ; prompt = "...> " {
		line, err := editor.Prompt(prompt)
		line, continued := strings.CutSuffix(strings.TrimRight(line, " \t"), `\`)
		if err != nil || !continued && !strings.HasSuffix(line, "|") && !isUnfinishedSQL(c.earlier+line) {
			return c.earlier + line, err
		}
		c.earlier += line + "\n"
	}
}

// openHistory returns nil where no history can be kept.
func openHistory() *os.File {
	dir := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		dir = filepath.Join(home, ".local", "state")
	}
	if dir == "" || os.MkdirAll(filepath.Join(dir, "pplproxy"), 0o700) != nil {
		return nil
	}
	file, _ := os.OpenFile(filepath.Join(dir, "pplproxy", "history"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return file
}
