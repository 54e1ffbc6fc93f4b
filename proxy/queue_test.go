package proxy

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestNoCallerFillsTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(Limits{Concurrent: 2, Queue: 4, QueueTime: time.Hour})
		ran, refused, finish := make(chan string, 20), make(chan string, 20), make(chan struct{})
		send := func(caller string, queries int) {
			for range queries {
				go func() {
					leave, err := g.enter(t.Context(), caller, false)
					if err != nil {
						refused <- caller
						return
					}
					ran <- caller
					<-finish
					leave()
				}()
				synctest.Wait()
			}
		}
		send("busy", 7)
		if len(ran) != 2 || len(refused) != 1 {
			t.Fatalf("alone, %d ran and %d were refused", len(ran), len(refused))
		}
		send("other", 1)
		send("busy", 1)
		if g.waiting.Load() != 4 || len(refused) != 3 {
			t.Fatalf("%d wait and %d were refused", g.waiting.Load(), len(refused))
		}
		for range len(refused) {
			if caller := <-refused; caller != "busy" {
				t.Errorf("%s was refused", caller)
			}
		}
		finish <- struct{}{}
		synctest.Wait()
		if first, second, third := <-ran, <-ran, <-ran; third != "other" {
			t.Errorf("turns went to %s, %s and %s", first, second, third)
		}
		close(finish)
	})
}
