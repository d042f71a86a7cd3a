package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/trust"
)

// A Grant is a gateway key's view, and the ways in which a request may or must narrow it.
type Grant struct {
	View
	// Users lets a request name its end user. PerRequest are the metadata keys that it must give a value.
	Users      bool
	PerRequest []string
}

// Asked is what one request asks for. Every field is optional.
type Asked struct {
	User               string
	MinTrust, MaxTrust trust.Level
	Scope              map[string]string
}

// Narrowed is a request's view, in two parts. A conversation belongs to the first, so
// that a request cannot leave its conversation by narrowing its scope further.
type Narrowed struct {
	View
	Further map[string]string
}

// Narrow returns the view of a request, or the [Refusal] of one that asks for more than g has.
func (g Grant) Narrow(a Asked) (Narrowed, error) {
	n := Narrowed{View: g.View}
	n.MinTrust, n.MaxTrust = cmp.Or(a.MinTrust, g.MinTrust), cmp.Or(a.MaxTrust, g.MaxTrust)
	switch {
	case !n.MinTrust.AtLeast(g.MinTrust):
		return n, refuse("Memgate-Min-Trust can only raise this key's floor, which is %s", g.MinTrust)
	case !g.MaxTrust.AtLeast(n.MaxTrust):
		return n, refuse("Memgate-Max-Trust can only lower this key's cap, which is %s", g.MaxTrust)
	case a.User != "" && !g.Users:
		return n, refuse("Memgate-Author takes a key that was made with --users")
	case a.User != "":
		n.Author, n.Through = g.Author+"/"+a.User, g.Author
	}
	n.Metadata = maps.Clone(g.Metadata)
	for _, key := range g.PerRequest {
		switch v := a.Scope[key]; {
		case v == "":
			return n, refuse("this key needs the header Memgate-Scope: %s=VALUE on every request", key)
		case slices.Contains(g.Shared[key], v):
			return n, refuse("this key can only read the records with %s=%s: write them with a key of their own", key, v)
		default:
			set(&n.Metadata, key, v)
		}
	}
	for _, key := range sorted(a.Scope) {
		if own, isSet := n.Metadata[key]; !isSet {
			set(&n.Further, key, a.Scope[key])
		} else if own != a.Scope[key] {
			return n, refuse("Memgate-Scope cannot change %s, which this key has set", key)
		}
	}
	return n, nil
}

// SpeaksFor reports whether author is one of those that g's requests can name, and so no other key's.
func (g Grant) SpeaksFor(author string) bool {
	return g.Users && strings.HasPrefix(author, g.Author+"/")
}

// MayNameToolsConversation returns nil, or the [Refusal] of a request for MCP's tools, which does or
// does not name a conversation. A model's reads must always reach its writes, and no other user's.
func (g Grant) MayNameToolsConversation(named bool) error {
	switch {
	case g.ReadOnly || named == g.Users:
		return nil
	case named:
		return refuse("this key's MCP calls are all one conversation: Memgate-Conversation takes a key that was made with --users")
	}
	return refuse("this key has many users, so each MCP request needs the header Memgate-Conversation")
}
