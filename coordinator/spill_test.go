package coordinator

import (
	"testing"

	"pplproxy/internal/value"
)

// A side of a cross join that is only counted has rows without columns.
func TestRowsWithoutColumnsAreSpilled(t *testing.T) {
	file, err := (&Pool{SpillDir: t.TempDir(), SpillSize: 1 << 20}).newSpillFile()
	if err != nil {
		t.Fatal(err)
	}
	defer file.close()
	const count = 3
	for range count {
		if err := file.write(value.Row{}); err != nil {
			t.Fatal(err)
		}
	}
	next := file.read(0, file.size)
	for i := range count + 1 {
		if row, err := next(); err != nil || (row == nil) != (i == count) {
			t.Fatalf("row %d is %#v, %v", i, row, err)
		}
	}
}
