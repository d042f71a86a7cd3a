// Package connect turns a store's URL into a driver, and makes the vendor's client for it.
package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Target is a parsed store URL.
type Target struct {
	Backend string
	Path    string // for sqlite
	Host    string
	Port    int
	TLS     bool
	Params  url.Values
	// DSN and Preset are for postgres: the URL without memgate's own parameters, and
	// the name of a preset for its tables. Any other name is ignored.
	DSN, Preset string
	// Database tells the tables of a postgres store from those of the server's other databases and schemas.
	Database string
}

var servers = map[string]struct {
	port, tlsPort int
	params        []string
}{
	"qdrant":   {6334, 6334, []string{"vector", "replicas", "exact"}},
	"chroma":   {8000, 443, []string{"tenant", "database", "cloud"}},
	"weaviate": {8080, 443, []string{"vector", "replicas", "tenant", "grpc"}},
}

// Parse reads a store URL. Its errors never repeat the URL, which may hold a secret.
func Parse(text string) (Target, error) {
	if path, ok := strings.CutPrefix(text, "sqlite:"); ok {
		path = strings.TrimPrefix(path, "//")
		if path == "" {
			return Target{}, errors.New("the store names no file: use sqlite:FILE")
		}
		return Target{Backend: "sqlite", Path: path}, nil
	}
	wrong := errors.New("the store must be sqlite:FILE, postgres://USER@HOST/DATABASE, or one of qdrant://HOST:6334, chroma://HOST:8000 and weaviate://HOST:8080 with +https on the scheme for TLS")
	u, err := url.Parse(text)
	if err != nil {
		return Target{}, wrong
	}
	if u.Scheme == "postgres" || u.Scheme == "postgresql" {
		return parsePostgres(u)
	}
	t := Target{Host: u.Hostname()}
	t.Backend, t.TLS = strings.CutSuffix(u.Scheme, "+https")
	server, known := servers[t.Backend]
	t.Port = server.port
	if t.TLS {
		t.Port = server.tlsPort
	}
	t.Port, err = strconv.Atoi(cmp.Or(u.Port(), strconv.Itoa(t.Port)))
	switch {
	case !known || t.Host == "" || err != nil || t.Port < 1 || t.Port > 65535:
		return Target{}, wrong
	case u.User != nil:
		return Target{}, errors.New("the store's URL holds credentials: put the key in MEMGATE_API_KEY")
	case u.Path != "" && u.Path != "/" || u.Fragment != "":
		return Target{}, errors.New("the store's URL has a path: name the collection with --collection")
	}
	t.Params, err = url.ParseQuery(u.RawQuery)
	for key, values := range t.Params {
		v := values[0]
		n, _ := strconv.Atoi(v)
		if !slices.Contains(server.params, key) || len(values) > 1 || key == "replicas" && (n < 1 || n > 100) || (key == "exact" || key == "cloud") && v != "true" {
			err = wrong
		}
	}
	if err != nil {
		return Target{}, fmt.Errorf("the store's URL has a wrong parameter: %s takes %s", t.Backend, strings.Join(server.params, ", "))
	}
	if t.Params.Has("grpc") && !isAddress(t.Params.Get("grpc")) {
		return Target{}, errors.New("the store's URL must give grpc as HOST:PORT, such as ?grpc=localhost:50051")
	}
	return t, nil
}

func isAddress(text string) bool {
	u, err := url.Parse("//" + text)
	if err != nil || u.Host != text || u.Hostname() == "" {
		return false
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	return err == nil && port > 0
}

// Address is the server's host and port.
func (t Target) Address() string { return net.JoinHostPort(t.Host, strconv.Itoa(t.Port)) }

func (t Target) scheme() string {
	if t.TLS {
		return "https"
	}
	return "http"
}

func (t Target) replicas() uint32 {
	n, _ := strconv.ParseUint(t.Params.Get("replicas"), 10, 32) // Parse has checked it
	return uint32(n)
}
