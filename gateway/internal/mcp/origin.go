package mcp

import (
	"net"
	"net/http"
	"net/url"

	"github.com/memgate/memgate/gateway/internal/reply"
)

// checkOrigin refuses a request that a web page made, unless the page is on the
// browser's own machine. Programs send no Origin. One that matches Host proves
// nothing, since under DNS rebinding the page's owner chooses both.
func checkOrigin(header http.Header) error {
	for _, origin := range header.Values("Origin") {
		if !isLoopback(origin) {
			return reply.Forbidden("a web page at %.64q may not use MCP: call it from a program, which sends no Origin header", origin)
		}
	}
	return nil
}

func isLoopback(origin string) bool {
	u, err := url.Parse(origin)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
