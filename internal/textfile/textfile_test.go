package textfile

import "testing"

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":              "aé\nb",
		"mark and CRLF":      "\uFEFFaé\r\nb",
		"CR and Ctrl-Z":      "aé\rb\x1a",
		"Windows-1252":       "a\xe9\r\nb",
		"UTF-16LE":           "\xff\xfea\x00\xe9\x00\r\x00\n\x00b\x00",
		"UTF-16BE":           "\xfe\xff\x00a\x00\xe9\x00\n\x00b",
		"UTF-16LE, unmarked": "a\x00\xe9\x00\n\x00b\x00",
	} {
		if got := Decode([]byte(saved)); got != "aé\nb" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
