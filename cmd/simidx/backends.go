package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/simidx/simidx/storage"
	"github.com/simidx/simidx/storage/postgres"
)

// isAddress tells a server or a database from a folder.
func isAddress(location string) bool { return strings.Contains(location, "://") }

// backendFor picks the back end by an address's scheme. nil is the embedded one.
func backendFor(location string) (storage.Opener, error) {
	switch scheme, _, found := strings.Cut(location, "://"); {
	case found && (scheme == "postgres" || scheme == "postgresql"):
		return postgres.Open, nil
	case found && (scheme == "http" || scheme == "https"):
		return nil, errors.New("this command cannot use a server, which only query and get can; it takes a folder or postgres://")
	case found && strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+") == "":
		return nil, fmt.Errorf("this command cannot use an index at a %s:// address; it takes a folder or postgres://", scheme)
	case found || mistypedAddress(location):
		return nil, errors.New("the index looks like a database address, which is not shown as it may hold a password; " +
			"write postgres://USER:PASSWORD@HOST/DATABASE or, if it is a folder, make it first")
	}
	return nil, nil
}

// mistypedAddress keeps a password from becoming a folder's name, which errors show.
func mistypedAddress(location string) bool {
	lower := strings.ToLower(location[len(filepath.VolumeName(location)):])
	_, afterColon, _ := strings.Cut(lower, ":")
	if !strings.HasPrefix(lower, "postgres:") && !strings.HasPrefix(lower, "postgresql:") &&
		!strings.Contains(afterColon, "@") && !strings.Contains(strings.ReplaceAll(lower, " ", ""), "password=") {
		return false
	}
	_, err := os.Stat(location)
	return err != nil
}
