package cluster

import (
	"crypto/sha256"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"pplproxy/internal/dsl"
)

func TestTheBudgetOfCompilationsComesBackAfterItsPeriod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &compilations{known: expirable.NewLRU[[sha256.Size]byte, bool](keptScripts, nil, 0)}
		expect := func(source string, admitted bool) {
			t.Helper()
			err := c.admit(WithCompilations(t.Context(), 2), dsl.Object{"script": dsl.Object{"source": source}})
			if (err == nil) != admitted || Classify(err).Has(ScriptFailed) == admitted {
				t.Errorf("script %s: got %v", source, err)
			}
		}
		expect("a", true)
		time.Sleep(time.Minute)
		expect("b", true)
		expect("a", true)
		time.Sleep(compilationPeriod - time.Minute - time.Second)
		expect("c", false)
		time.Sleep(2 * time.Second)
		expect("c", true)
		expect("d", false)
	})
}
