package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// access decides who may use a handler.
type access struct {
	token     []byte // its hash, so that comparing does not tell its length
	authorize func(*http.Request) bool
	origins   http.CrossOriginProtection
}

func (a *access) init(options Options) {
	if a.authorize = options.Authorize; options.Token != "" {
		a.token = new(sha256.Sum256([]byte(options.Token)))[:]
	}
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return invalid("the token must be printable ASCII with no spaces")
	}
	return nil
}

// check refuses a request that may not use the handler. An open route needs no credentials.
func (a *access) check(r *http.Request, open bool) error {
	// The standard check lets every GET through, and here reading is guarded too.
	if a.origins.Check(&http.Request{Method: http.MethodPost, Header: r.Header, Host: r.Host, URL: r.URL}) != nil {
		return &Error{Code: codeForbidden, Message: "a page from another origin cannot use this server"}
	}
	if a.token == nil && a.authorize == nil {
		if !isLocal(r) {
			return &Error{Code: codeForbidden, Message: "this server has no token, so it answers only programs on its own machine that call it as localhost or by a loopback address"}
		}
		return nil
	}
	if open || a.hasToken(r) || a.authorize != nil && a.authorize(r) {
		return nil
	}
	return &Error{Code: codeUnauthorized, Message: "the token is missing or wrong: send it as `Authorization: Bearer TOKEN`, or give it to simidx in SIMIDX_TOKEN"}
}

func (a *access) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	sum := sha256.Sum256([]byte(token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(sum[:], a.token) == 1
}

// isLocal reports whether a request came straight from this machine. A page whose
// name was rebound to a loopback address does too, but has that name as its Host.
func isLocal(r *http.Request) bool {
	for _, proxied := range [...]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip"} {
		if len(r.Header[proxied]) > 0 {
			return false
		}
	}
	unixSocket := r.RemoteAddr == "" || r.RemoteAddr == "@"
	return (unixSocket || isLoopback(r.RemoteAddr)) && isLoopback(r.Host)
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

const jsonType, linesType = "application/json", "application/x-ndjson"

// checkMediaType refuses the types that a form can post without the browser asking first.
func checkMediaType(r *http.Request) error {
	given := r.Header.Get("Content-Type")
	if r.Method != http.MethodPost || given == jsonType {
		return nil
	}
	switch name, _, _ := mime.ParseMediaType(given); name {
	case jsonType, linesType, "application/jsonl":
		return nil
	}
	return &Error{Code: codeMediaType, Message: "send `Content-Type: " + jsonType + "`, or " + linesType + " for a stream"}
}
