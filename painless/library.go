package painless

import (
	"embed"
	"io/fs"
	"regexp"
	"strings"
)

//go:embed library/*.painless
var libraryFiles embed.FS

// library has the text of every function that a script may call, by name.
var library = readLibrary()

// readLibrary wants each function to start and end in a line's first column.
func readLibrary() map[string]string {
	comment := regexp.MustCompile(`(?m)^\s*//.*$`)
	definition := regexp.MustCompile(`(?ms)^\w+ (\w+)\(.*?^}$`)
	functions := map[string]string{}
	names, _ := fs.Glob(libraryFiles, "library/*") // embedded, so it cannot fail
	for _, name := range names {
		text, _ := libraryFiles.ReadFile(name)
		for _, match := range definition.FindAllStringSubmatch(comment.ReplaceAllString(string(text), ""), -1) {
			functions[match[1]] = oneLine(match[0])
		}
	}
	return functions
}

func oneLine(code string) string { return strings.Join(strings.Fields(code), " ") }

// link returns body after the functions that it calls, directly or not.
func link(body string, generated map[string]string) string {
	var source strings.Builder
	linked := map[string]bool{}
	var require func(code string)
	require = func(code string) {
		for _, name := range calledNames(code) {
			if text := library[name] + generated[name]; text != "" && !linked[name] {
				linked[name] = true
				require(text)
				source.WriteString(text + "\n")
			}
		}
	}
	require(body)
	return source.String() + body
}

// calledNames lists the names before a parenthesis, other than methods.
func calledNames(code string) []string {
	var names []string
	start := 0
	for i, c := range []byte(code) {
		if c == '_' || (c >= '0' && c <= '9') || (c|' ' >= 'a' && c|' ' <= 'z') {
			continue
		}
		if c == '(' && start < i && (start == 0 || code[start-1] != '.') {
			names = append(names, code[start:i])
		}
		start = i + 1
	}
	return names
}
