// Command simidx finds and removes near-duplicate texts. It reads flags and files
// and prints results; all searching is in package index.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// Exit codes.
const (
	exitNoMatch     = 1
	exitError       = 2
	exitInterrupted = 130
	exitCutShort    = 141 // a closed pipe, when 0 would claim that records count as seen
)

var (
	errNoMatch  = errors.New("no match")
	errCutShort = errors.New("the output was closed")
)

func main() {
	a := newApp()
	err := a.root().ExecuteContext(a.interruptible())
	a.console.stopProgress()
	os.Exit(a.exitCode(err))
}

// patience is how long an interrupted command may take to clean up. An index is
// safe without that.
const patience = 900 * time.Millisecond

// interruptible returns a context that a signal ends.
func (a *app) interruptible() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // the write fails instead, so that we clean up
	go func() {
		<-signals
		a.signals.interrupted.Store(true)
		cancel()
		tooLong := time.After(patience)
		if a.signals.graceful.Load() {
			tooLong = nil
		}
		select {
		case <-signals:
		case <-tooLong:
		}
		os.Exit(exitInterrupted)
	}()
	return ctx
}

type signalState struct {
	interrupted atomic.Bool
	graceful    atomic.Bool // the command takes its time to stop, unless signalled again
}

func (a *app) exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case a.signals.interrupted.Load():
		a.console.note("simidx: interrupted")
		return exitInterrupted
	case errors.Is(err, errCutShort):
		return exitCutShort
	case closedPipe(err):
		return 0
	case errors.Is(err, errNoMatch):
		a.console.note("%v", err)
		return exitNoMatch
	}
	a.console.note("simidx: %v", err)
	return exitError
}

// closedPipe reports whether the reader of our output has gone. A broken
// connection to a server is an error like any other.
func closedPipe(err error) bool {
	const windowsNoData = syscall.Errno(232)
	var write *os.PathError
	return errors.As(err, &write) && (errors.Is(write, syscall.EPIPE) || errors.Is(write, windowsNoData))
}

func usageError(command, format string, values ...any) error {
	return fmt.Errorf("%s (see `%s --help`)", fmt.Sprintf(format, values...), command)
}
