package textfile

import "testing"

func TestDecode(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":        "aé\nb",
		"marked UTF-8": "\uFEFFaé\nb",
		"UTF-16LE":     "\xff\xfea\x00\xe9\x00\n\x00b\x00",
		"UTF-16BE":     "\xfe\xff\x00a\x00\xe9\x00\n\x00b",
	} {
		if got, err := Decode([]byte(saved)); got != "aé\nb" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if got, err := Decode([]byte("a\xe9\nb")); err == nil {
		t.Errorf("Windows-1252 is read as %q", got)
	}
}
