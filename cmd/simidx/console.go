package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/simidx/simidx/internal/diff"
)

// A console is standard error: notes, and below them a progress bar.
type console struct {
	mu       sync.Mutex
	progress func() (done, total int64)
	drawn    bool
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// showsProgress reports whether standard error can redraw a line.
func showsProgress() bool { return isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" }

// note prints a line. Whatever it quotes cannot drive the terminal.
func (c *console) note(format string, values ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprintln(os.Stderr, diff.Escape(withoutPasswords(fmt.Sprintf(format, values...))))
}

// withoutPasswords hides an address that was typed where a file or command belongs,
// and so is quoted by an error.
func withoutPasswords(message string) string {
	for _, argument := range os.Args {
		scheme, rest, isAddress := strings.Cut(argument, "://")
		if isAddress && (strings.Contains(rest, "@") || strings.Contains(rest, "password")) && !strings.Contains(scheme, " ") {
			quoted := strconv.Quote(rest)
			message = strings.NewReplacer(rest, "…", quoted[1:len(quoted)-1], "…").Replace(message)
		}
	}
	return message
}

func (c *console) erase() {
	if c.drawn {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
	c.drawn = false
}

// startProgress shows bytes read out of a total, which is 0 if unknown.
func (c *console) startProgress(progress func() (done, total int64)) {
	if !showsProgress() {
		return
	}
	c.mu.Lock()
	c.progress = progress
	c.mu.Unlock()
	go func() {
		for started := time.Now(); c.draw(time.Since(started)); {
			time.Sleep(100 * time.Millisecond)
		}
	}()
}

func (c *console) draw(elapsed time.Duration) (going bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.progress == nil {
		return false
	}
	done, total := c.progress()
	if done == 0 {
		return true
	}
	line := fmt.Sprintf("%s, %s/s", humanize.Bytes(uint64(done)), humanize.Bytes(uint64(float64(done)/max(elapsed.Seconds(), 0.1))))
	if total > 0 {
		const width = 30
		filled := int(min(done, total) * width / total)
		line = fmt.Sprintf("[%s%s] %3d%%  %s", strings.Repeat("=", filled), strings.Repeat(" ", width-filled), min(done, total)*100/total, line)
	}
	fmt.Fprint(os.Stderr, "\r", line, "\x1b[K")
	c.drawn = true
	return true
}

// percentage returns a function that shows progress, until stopProgress; it is
// nil unless standard error is a terminal.
func (c *console) percentage(doing string) func(done, total int) {
	if !showsProgress() {
		return nil
	}
	shown := -1
	return func(done, total int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if percent := 100 * done / total; percent != shown {
			fmt.Fprintf(os.Stderr, "\r%s: %d%%\x1b[K", doing, percent)
			shown, c.drawn = percent, true
		}
	}
}

func (c *console) stopProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	c.progress = nil
}

// count writes a number with its noun, such as "1,200 records".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return comma(n) + " " + noun
}

func comma(n int) string { return humanize.Comma(int64(n)) }

func (a *app) elapsed() string { return fmt.Sprintf("%.2f s", time.Since(a.started).Seconds()) }
