package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultName    = "main"
	longestName    = 32
	connectTimeout = 5 * time.Second // for each host
)

// An address is a parsed URL.
type address struct {
	pool *pgxpool.Config
	name string // of the index
}

// String is safe to show.
func (a address) String() string {
	c := a.pool.ConnConfig
	return fmt.Sprintf("%q in database %q on %s", a.name, cmp.Or(c.Database, c.User), c.Host)
}

// badAddress quotes nothing: in a malformed address any part may be the password.
func badAddress(problem string) error {
	return fmt.Errorf("cannot use the database address, which is not shown as it may hold a password: %s; "+
		"write postgres://USER:PASSWORD@HOST:PORT/DATABASE?index=NAME with special characters percent-encoded, or put the password in PGPASSWORD", problem)
}

// parseAddress also refuses what pgx would accept with a piece of the password in
// another field, since those fields reach error messages, DNS and the server's log.
func parseAddress(location string) (address, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return address{}, badAddress("it does not start with postgres://")
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && strings.ContainsAny(rest[:at], "@/?") {
		return address{}, badAddress("it has an @ after a /, a ? or another @")
	}
	config, err := pgxpool.ParseConfig(location)
	if file, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return address{}, badAddress("a certificate, key or service file cannot be read: " + file.Err.Error())
	} else if err != nil {
		return address{}, badAddress("a port, an escape or a parameter is invalid")
	}

	c := config.ConnConfig
	names := c.Database + c.User + c.Host
	for _, fallback := range c.Fallbacks {
		names += fallback.Host
	}
	if strings.ContainsAny(names, "=&") || strings.Contains(c.User, ":") {
		return address{}, badAddress("the user, host or database runs into another part")
	}
	for key, value := range c.RuntimeParams {
		switch key {
		case "index", "application_name", "options", "search_path", "timezone":
		default:
			return address{}, badAddress("it has an unknown parameter")
		}
		if strings.Contains(strings.ToLower(value), "password=") {
			return address{}, badAddress("one parameter runs into another")
		}
	}
	name, named := c.RuntimeParams["index"]
	if !named {
		name = defaultName
	}
	if name == "" || len(name) > longestName || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return address{}, badAddress(fmt.Sprintf("an index's name must be 1 to %d lower-case letters, digits or underscores", longestName))
	}
	delete(c.RuntimeParams, "index")
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "simidx")
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, connectTimeout)
	return address{config, name}, nil
}
