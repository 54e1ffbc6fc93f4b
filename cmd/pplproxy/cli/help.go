package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"pplproxy/docs"
	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/translate/syntax"
)

// helpRequest has one word only, since `help me source=logs` is a search.
var helpRequest = regexp.MustCompile(`^help\s+(\w+)(?:\(\))?$`)

// shortHelp is for the words that have no section in the manual.
var shortHelp = map[string]string{
	"ml": forwardedHelp, "kmeans": forwardedHelp, "ad": forwardedHelp, "rest": forwardedHelp,
	"explain": "explain QUERY\n\nShows what would run on the cluster, and what in the proxy.\n",
}

var describedUnder = map[string]string{
	"source": "search", "bucket": "bin",
	"inner": "join", "left": "join", "right": "join", "full": "join", "outer": "join", "cross": "join", "semi": "join", "anti": "join",
}

const forwardedHelp = "The proxy passes a query with this command to the cluster's own PPL plugin, whose manual describes it.\n"

// helpOn describes the command and the functions of that name.
func helpOn(name string, width int) string {
	parts := slices.DeleteFunc([]string{commandHelp(name, width), functionHelp(name, width)}, func(part string) bool { return part == "" })
	if len(parts) > 0 {
		return strings.Join(parts, "\n")
	}
	out := fmt.Sprintf("There is no command or function %q.", name)
	if closest, ok := diag.Closest(name, slices.Concat(syntax.Keywords(), function.Names(), function.AggregateNames())); ok {
		return out + fmt.Sprintf(" Did you mean %q?\n", closest)
	}
	return out + "\n" + commandList(width)
}

func commandList(width int) string {
	return wrapped("Commands: "+strings.Join(syntax.Keywords(), ", "), width)
}

func wrapped(paragraph string, width int) string {
	var out strings.Builder
	for line := range strings.SplitSeq(text.WrapSoft(paragraph, width), "\n") {
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return out.String()
}

func functionHelp(name string, width int) string {
	var parts []string
	if f, ok := function.Lookup(name); ok && f.Doc != "" {
		parts = append(parts, strings.Join(f.Forms(), "\n")+"\n\n"+wrapped(f.Doc, width))
	}
	if a, ok := function.LookupAggregate(name); ok && a.Doc != "" {
		forms := (&function.Function{Name: a.Name, Sig: a.Sig}).Forms()
		parts = append(parts, "stats "+strings.Join(forms, "\nstats ")+"\n\n"+wrapped(a.Doc, width))
	}
	return strings.Join(parts, "\n")
}

// Where a section names a command, with %s for its name.
const (
	inHeading     = `\A## (?:\w+(?:,| and) )*%s\b`
	inSyntaxBlock = "```text\n(?:[^`\n]*\n)*" + `(?:\[?\.\.\. \|\]? )?%s\b`
)

// commandHelp returns the section whose heading names a command, or else the first whose syntax block does.
func commandHelp(name string, width int) string {
	name = cmp.Or(describedUnder[name], name)
	if help, ok := shortHelp[name]; ok || !slices.Contains(syntax.Keywords(), name) {
		return help
	}
	sections := manualSections()
	for _, pattern := range []string{inHeading, inSyntaxBlock} {
		if i := slices.IndexFunc(sections, regexp.MustCompile(fmt.Sprintf(pattern, name)).MatchString); i >= 0 {
			return plainText(sections[i], width)
		}
	}
	return ""
}

func manualSections() (sections []string) {
	for _, pattern := range []string{"commands/*.md", "*.md"} {
		paths, _ := fs.Glob(docs.Commands, pattern) // the pages are built in
		for _, path := range paths {
			page, _ := docs.Commands.ReadFile(path)
			lines := strings.ReplaceAll(string(page), "\r\n", "\n")
			sections = append(sections, strings.Split(strings.ReplaceAll(lines, "\n## ", "\n\x00## "), "\x00")...)
		}
	}
	return sections
}

var continuesProse = regexp.MustCompile("^(?:[^-|`]|`[^`])")

var markdownLink = regexp.MustCompile(`\[([^\[\]]+)\]\([^()\s]*(?:\.md|#)[^()\s]*\)`)

// plainText indents a section's code, wraps its prose, and writes each row of a table as an item of a list.
func plainText(markdown string, width int) string {
	var out strings.Builder
	var paragraph []string
	endParagraph := func() {
		if len(paragraph) > 0 {
			out.WriteString(wrapped(strings.Join(paragraph, " "), width))
		}
		paragraph = nil
	}
	inCode := false
	for line := range strings.SplitSeq(strings.TrimSpace(markdown), "\n") {
		prose := strings.ReplaceAll(markdownLink.ReplaceAllString(line, "$1"), "**", "")
		if !continuesProse.MatchString(line) {
			endParagraph()
		}
		switch {
		case strings.HasPrefix(line, "```"):
			inCode = !inCode
		case inCode:
			out.WriteString("    " + line + "\n")
		case line == "":
			out.WriteString("\n")
		case strings.HasPrefix(line, "|---"):
		case strings.HasPrefix(line, "|"):
			paragraph = append(paragraph, "- "+strings.ReplaceAll(strings.Trim(prose, "| "), `\|`, "|"))
		default:
			paragraph = append(paragraph, strings.TrimLeft(prose, "# "))
		}
	}
	endParagraph()
	return out.String()
}
