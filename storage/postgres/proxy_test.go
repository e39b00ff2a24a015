package postgres_test

import (
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/simidx/simidx/internal/testkit"
	"github.com/simidx/simidx/internal/testkit/databases"
)

// A proxy stands between a client and its server, counts their round trips and
// cuts their connections.
type proxy struct {
	address string // of the index, by way of the proxy
	trips   atomic.Int64
	// cutAt is the round trip to cut: after the server has answered if loseAnswer
	// is set, and otherwise before it is asked. onCut is then called.
	cutAt      atomic.Int64
	loseAnswer atomic.Bool
	onCut      func()
	down       atomic.Bool // every connection is cut
}

func newProxy(t *testing.T, address string) *proxy {
	config, err := pgconn.ParseConfig(address)
	testkit.Must(t, err)
	network, target := pgconn.NetworkAddress(config.Host, config.Port)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	host, port, _ := strings.Cut(listener.Addr().String(), ":")
	p := &proxy{address: databases.With(databases.With(address, "host", host), "port", port), onCut: func() {}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial(network, target); err != nil {
				client.Close()
			} else {
				go p.relay(client, server)
			}
		}
	}()
	return p
}

func (p *proxy) relay(client, server net.Conn) {
	var asking, doomed atomic.Bool
	var cut sync.Once
	pump := func(from, to net.Conn, pass func() bool) {
		defer client.Close()
		defer server.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil || p.down.Load() {
				return
			} else if !pass() {
				cut.Do(p.onCut)
				return
			} else if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	go pump(server, client, func() bool { asking.Store(false); return !doomed.Load() })
	pump(client, server, func() bool {
		if !asking.Swap(true) && p.trips.Add(1) == p.cutAt.Load() {
			doomed.Store(true)
		}
		return !doomed.Load() || p.loseAnswer.Load()
	})
}
