package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// progressBar is drawn on standard error. Where that is no terminal, it is a line
// now and then.
type progressBar struct {
	mu      sync.Mutex
	drawn   bool
	stopped chan struct{}
	drawing sync.WaitGroup
}

func showProgress(unit string, progress func() (done, total int64)) *progressBar {
	const width = 24
	bar, live, every := &progressBar{stopped: make(chan struct{})}, isTerminal(os.Stderr), 30*time.Second
	if live {
		every = 100 * time.Millisecond
	}
	bar.drawing.Go(func() {
		for ticks := time.Tick(every); ; {
			select {
			case <-bar.stopped:
				return
			case <-ticks:
			}
			done, total := progress()
			share := min(float64(done)/float64(max(total, 1)), 1)
			text := fmt.Sprintf("[%-*s] %3.0f%%  %s of %s %s", width, strings.Repeat("=", int(share*width)), 100*share,
				humanize.Comma(done), humanize.Comma(total), unit)
			bar.mu.Lock()
			bar.erase()
			if !live {
				text += "\n"
			}
			fmt.Fprint(os.Stderr, text)
			bar.drawn = live
			bar.mu.Unlock()
		}
	})
	return bar
}

func (b *progressBar) erase() {
	if b.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	b.drawn = false
}

// print writes a line of output clear of the bar. out keeps any error.
func (b *progressBar) print(out *bufio.Writer, line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = out.WriteString(line)
	if isTerminal(os.Stdout) {
		b.erase()
		_ = out.Flush()
	}
}

func (b *progressBar) stop() {
	close(b.stopped)
	b.drawing.Wait()
	b.erase()
}
