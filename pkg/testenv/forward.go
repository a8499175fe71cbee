package testenv

import (
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Forward passes HTTP requests on to a loopback address.
func Forward(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise a quick answer closes the request's body under the proxy, which then hangs up.
		_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 has it anyway
		proxy.ServeHTTP(w, r)
	})
}
