package tempfile

import (
	"os"
	"testing"
)

func TestAFileHoldsItsBytesAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	file, err := Create(dir, "test-")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := file.WriteString("abc"); err != nil {
		t.Fatal(err)
	}
	read := make([]byte, 2)
	if _, err := file.ReadAt(read, 1); err != nil || string(read) != "bc" {
		t.Errorf("read %q, %v", read, err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v", left, err)
	}
}
