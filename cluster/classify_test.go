package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var faultNames = map[string]Fault{
	"none": 0, "NoScripts": NoScripts, "ScriptFailed": ScriptFailed, "NoExpensiveQueries": NoExpensiveQueries, "TooComplex": TooComplex,
	"TooManyClauses": TooManyClauses, "TooManyBuckets": TooManyBuckets, "TooManyHits": TooManyHits, "TooManyDocValues": TooManyDocValues,
	"overIndexLimit": overIndexLimit, "NotSearchable": NotSearchable, "CannotCollapse": CannotCollapse, "LostNode": LostNode,
	"OutOfMemory": OutOfMemory, "Cancelled": Cancelled, "NoRoute": NoRoute, "LostIndex": LostIndex, "TooManyContexts": TooManyContexts,
}

// Each line of a file in testdata/errors is the faults, the status and the body of a real refusal.
func TestClassifyRecordedErrors(t *testing.T) {
	files, _ := filepath.Glob("testdata/errors/*")
	checked := 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			parts := strings.SplitN(line, " ", 3)
			if len(parts) < 3 || parts[0] == "#" {
				continue
			}
			var want Fault
			for name := range strings.SplitSeq(parts[0], "+") {
				fault, known := faultNames[name]
				want |= fault
				if !known {
					t.Errorf("%s:%d: unknown fault %s", file, i+1, name)
				}
			}
			if got := Classify(&Error{Body: parts[2]}); got != want {
				t.Errorf("%s:%d: got %b, want %s", file, i+1, got, parts[0])
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("no recorded errors")
	}
}
