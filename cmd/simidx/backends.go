package main

import (
	"fmt"
	"strings"

	"github.com/simidx/simidx/storage"
)

// backendFor picks the back end by an address's scheme. nil is the embedded one.
func backendFor(location string) (storage.Opener, error) {
	scheme, _, isAddress := strings.Cut(location, "://")
	if !isAddress {
		return nil, nil
	}
	return nil, fmt.Errorf("this command cannot use an index at a %s:// address", scheme)
}
