package postgres

import (
	"fmt"
	"strings"
	"testing"
)

func TestAddresses(t *testing.T) {
	for location, want := range map[string]string{
		"postgres://u:sec%2F%40ret@h/d":                         `"main" in database "d" on h`,
		"postgresql://u@a:1,b:2/d?index=news_2&sslmode=disable": `"news_2" in database "d" on a`,
		"postgres://u@[::1]/d?password=secret&pool_max_conns=9": `"main" in database "d" on ::1`,
		"postgres:///d?host=/run/postgresql":                    `"main" in database "d" on /run/postgresql`,
	} {
		if got, err := parseAddress(location); err != nil || got.String() != want {
			t.Errorf("%s is %v (%v), want %s", location, got, err, want)
		}
	}
}

// These never get as far as a connection.
func TestMalformedAddressesShowNoPassword(t *testing.T) {
	for _, location := range []string{
		"postgres://u:sec/ret@h/d", "postgres://u:4711/ret@h/d", "postgres://u:sec@ret@h/d", "postgres://u:sec?ret@h/d",
		"postgres://u:sec%ret@h/d", "postgres://u:secret/d", "postgres://u:secret@h:port/d", "postgres://u:secret@[::1/d",
		"postgres://u%3Asecret@h/d", "postgres://h?password=sec@ret", "postgres://h/d?password=sec&ret", "postgres://h/d?password=sec&ret=1",
		"postgres://h/d&password=secret", "postgres://h/d password=secret", "postgres://h;password=secret", "postgres://h/d?Password=secret",
		"postgres://h/d?sslmode=disable?password=secret", "postgres://h/d?index=a?password=secret", "postgres://h/d?options=a;password=secret",
		"postgres://u:secret@h/d?index=", "postgres://u:secret@h/d?index=a-b", "postgres://u:secret@h/d?index=" + strings.Repeat("a", 33),
		"postgres://u:secret@h/d?sslmode=verify-full&sslrootcert=missing.pem", "postgres://u:secret@h/\x00",
		"host=h password=secret", "POSTGRES://u:secret@h", "postgres:/u:secret@h", "u:secret@h",
	} {
		_, err := parseAddress(location)
		if err == nil {
			t.Errorf("%q was accepted", location)
		} else if shown := fmt.Sprintf("%v %#[1]v", err); strings.Contains(shown, "sec") || strings.Contains(shown, "ret") || strings.Contains(shown, "4711") {
			t.Errorf("the error for %q shows the password: %s", location, shown)
		}
	}
}
