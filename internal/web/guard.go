package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard decides who is answered.
type guard struct {
	token    string
	loopback bool     // only this machine can connect
	names    []string // of this server, in lower case, beside localhost
	origins  *http.CrossOriginProtection
}

// hasToken compares hashes, so that the time taken tells nothing, not even the length.
func (g *guard) hasToken(r *http.Request) bool {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	have, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(g.token))
	return g.token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(have[:], want[:]) == 1
}

// trusts reports whether a caller may see row data and change state. It goes by where the server
// listens, not by where the call comes from: a sidecar proxy makes every call a local one.
func (g *guard) trusts(r *http.Request) bool { return g.loopback && g.token == "" || g.hasToken(r) }

// private answers only those whom the guard trusts.
func (g *guard) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.trusts(r):
			next.ServeHTTP(w, r)
		case g.token == "":
			sendError(w, http.StatusForbidden, "this server listens beyond loopback, so this needs a token, and none is set: set api.token")
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="hivetail"`)
			sendError(w, http.StatusUnauthorized, "this needs the server's api.token, sent as Authorization: Bearer TOKEN")
		}
	})
}

// sameOrigin refuses what a page from elsewhere makes a browser send.
func (g *guard) sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.loopback && !g.isOwnName(r.Host) && !g.hasToken(r):
			sendError(w, http.StatusForbidden, "this server is not known by that host name: use localhost, or name it in api.advertise")
		case g.isCrossOrigin(r):
			sendError(w, http.StatusForbidden, "requests from a page on another origin are refused")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnName is false for a name that somebody else's DNS may have pointed at this machine.
func (g *guard) isOwnName(host string) bool {
	name := strings.TrimSuffix(strings.ToLower((&url.URL{Host: host}).Hostname()), ".")
	_, err := netip.ParseAddr(name)
	return err == nil || name == "" || name == "localhost" || slices.Contains(g.names, name)
}

func (g *guard) isCrossOrigin(r *http.Request) bool {
	if r.Method == http.MethodGet && r.URL.Path == "/" {
		return false // the page holds no data, and a dashboard may link to it
	}
	// The library lets every GET pass, but here those are the ones that give data.
	unsafe := *r
	unsafe.Method = http.MethodPost
	return g.origins.Check(&unsafe) != nil
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

func withPolicies(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
