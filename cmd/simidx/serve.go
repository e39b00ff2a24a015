package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/simidx/simidx/index"
	"github.com/simidx/simidx/index/httpapi"
)

type serveFlags struct {
	options          httpapi.Options
	listen           string
	tokenFile        string
	maxBody          string
	certificate, key string
	grace            time.Duration
	readOnly         bool
}

func (a *app) serveCommand() *cobra.Command {
	f := new(serveFlags)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Share an index over HTTP",
		Long: `Serve a JSON API for add, get, delete, query, admit and compare, which /openapi.json
describes. The index is made if it is missing.

With no token it serves only this machine. With one, from $SIMIDX_TOKEN or --token-file,
it may listen on any address, and requests need "Authorization: Bearer TOKEN".
An interrupt or SIGTERM stops it once it has answered what it accepted.`,
		Example: `  simidx serve --index corpus.idx
  curl --json '{"text": "some text to look for"}' localhost:7878/query
  simidx query "some text to look for" --index http://localhost:7878
  simidx serve --listen :7878 --token-file token.txt --backup-dir /backups`,
		Args: arguments(0, 0, "no arguments"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return usageError(cmd.CommandPath(), "%v", err)
			}
			return a.serve(cmd.Context(), f)
		},
	}
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7878", "the `address` to listen on; any but loopback needs a token")
	flags.StringVar(&f.tokenFile, "token-file", "", "read the token from this `file` (default $SIMIDX_TOKEN)")
	flags.StringVar(&f.certificate, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `file` with the certificate's key")
	flags.BoolVar(&f.readOnly, "read-only", false, "refuse writes, and let other readers open the index too")
	flags.StringVar(&o.BackupDir, "backup-dir", "", "let POST /backup copy the index into a new folder in this `folder`")
	flags.StringVar(&f.maxBody, "max-body", "", "the largest request or line, as a `size` (default and at most about 1/100 of --memory)")
	flags.IntVar(&o.MaxRequests, "max-requests", 0, "the most requests and streams at once (default by --memory)")
	flags.DurationVar(&o.Timeout, "timeout", httpapi.DefaultTimeout, "the longest wait for a request or a line, for the work on it, or for a client to read")
	flags.DurationVar(&f.grace, "grace", 5*time.Second, "how long open streams may go on after a signal to stop")
	return cmd
}

func (f *serveFlags) check(cmd *cobra.Command) error {
	o := &f.options
	if o.Timeout <= 0 || f.grace < 0 || o.MaxRequests < 0 {
		return errors.New("--timeout must be above 0, and --grace and --max-requests cannot be negative")
	} else if (f.certificate == "") != (f.key == "") {
		return errors.New("--tls-cert and --tls-key go together")
	}
	if f.maxBody != "" {
		size, err := humanize.ParseBytes(f.maxBody)
		if err != nil || size == 0 || size > 1<<50 {
			return fmt.Errorf("--max-body %q is not a size such as 4MiB", f.maxBody)
		}
		o.MaxBody = int64(size)
	}
	if o.Token = environmentToken(); cmd.Flags().Changed("token-file") {
		content, err := os.ReadFile(f.tokenFile)
		if err != nil {
			// Not the name: it may be the token itself, given by mistake.
			return fmt.Errorf("--token-file cannot be read: %w", errors.Unwrap(err))
		} else if o.Token = strings.TrimSpace(string(content)); o.Token == "" {
			return errors.New("--token-file is empty")
		}
	}
	return nil
}

// listener refuses an address that other machines can reach, unless there is a token.
func (f *serveFlags) listener() (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, fmt.Errorf("--listen %q is not HOST:PORT: %w", f.listen, err)
	} else if !address.IP.IsLoopback() && f.options.Token == "" {
		return nil, fmt.Errorf("--listen %q is not a loopback address, so it needs a token: set SIMIDX_TOKEN or give --token-file", f.listen)
	}
	return net.ListenTCP("tcp", address)
}

// How the memory is shared.
const (
	requestsPercent = 40
	connectionShare = 256 << 10 // bytes of the whole for each open connection
)

func (a *app) serve(ctx context.Context, f *serveFlags) error {
	server := &http.Server{
		ReadHeaderTimeout: min(f.options.Timeout, 10*time.Second), IdleTimeout: 2 * f.options.Timeout,
		MaxHeaderBytes: 16 << 10, ErrorLog: log.New(noteWriter{&a.console}, "", 0),
	}
	if f.certificate != "" {
		pair, err := tls.LoadX509KeyPair(f.certificate, f.key)
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	memory := a.options.Memory
	f.options.Memory = memory * requestsPercent / 100
	if a.options.Memory -= f.options.Memory; f.options.BackupDir != "" {
		a.options.Memory /= 2 // the copy is an index too
	}
	f.options.OnError = func(err error) { a.console.note("simidx: %v", err) }
	if err := f.options.Check(); err != nil {
		return err
	}
	listener, err := f.listener()
	if err != nil {
		return err
	}
	defer listener.Close()
	if f.options.BackupDir != "" {
		if err := os.MkdirAll(f.options.BackupDir, 0o777); err != nil {
			return fmt.Errorf("--backup-dir: %w", err)
		}
	}
	how := creating
	if f.readOnly {
		how = reading
	}
	return a.withIndex(ctx, how, func(x *index.Index) error {
		handler, err := httpapi.NewHandler(x, f.options)
		if err != nil {
			return err
		}
		connections := max(int(memory/connectionShare), 2*f.options.MaxRequests, 512)
		return a.serveUntilSignal(ctx, server, handler, netutil.LimitListener(listener, connections), f.grace)
	})
}

func (a *app) serveUntilSignal(ctx context.Context, server *http.Server, handler *httpapi.Handler, listener net.Listener, grace time.Duration) (err error) {
	a.signals.graceful.Store(true)
	server.Handler = handler
	scheme, serve := "http", server.Serve
	if server.TLSConfig != nil {
		scheme, serve = "https", func(l net.Listener) error { return server.ServeTLS(l, "", "") }
	}
	failed := make(chan error, 1)
	go func() { failed <- serve(listener) }()
	address := scheme + "://" + listener.Addr().String()
	_ = a.announce(map[string]string{"address": address}, "listening on %s", address) // serving goes on if nobody reads it
	select {
	case err = <-failed:
	case <-ctx.Done():
		a.console.note("finishing the open requests; signal again to stop at once")
	}

	quiet := make(chan struct{})
	go func() {
		defer close(quiet)
		_ = server.Shutdown(context.Background())
	}()
	streams, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	handler.Shutdown(streams)
	select { // for the last answers to leave; a connection that has sent no request is not waited for
	case <-quiet:
	case <-time.After(time.Second):
	}
	_ = server.Close()
	return err
}

// A noteWriter passes a logger's lines to the console.
type noteWriter struct{ console *console }

func (w noteWriter) Write(line []byte) (int, error) {
	w.console.note("simidx: %s", strings.TrimSpace(string(line)))
	return len(line), nil
}
