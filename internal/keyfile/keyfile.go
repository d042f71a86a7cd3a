// Package keyfile is the format of the gateway's keys, which docs/contributing/format.md specifies.
package keyfile

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/memgate/memgate/internal/plain"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

const version = 1

// Key is what one token may do.
type Key struct {
	Name        string            `json:"name"`
	Hash        string            `json:"hash,omitempty"`
	Author      string            `json:"author"`
	Origin      string            `json:"origin,omitempty"`
	MinTrust    trust.Level       `json:"min_trust"`
	MaxTrust    trust.Level       `json:"max_trust"`
	Scope       map[string]string `json:"scope,omitempty"`
	ReadOnly    bool              `json:"read_only,omitempty"`
	ThreeLevels bool              `json:"three_levels,omitempty"`
	Collections []string          `json:"collections"`
	MaxAge      Duration          `json:"max_age,omitempty"`

	PlainMetadata bool `json:"plain_metadata,omitempty"`
	MayCreate     bool `json:"may_create,omitempty"`
	MayDrop       bool `json:"may_drop,omitempty"`

	Users      bool                `json:"users,omitempty"`
	PerRequest []string            `json:"per_request,omitempty"`
	Shared     map[string][]string `json:"shared,omitempty"`
}

// Duration is a [time.Duration] that the file spells as 720h0m0s.
type Duration time.Duration

// MarshalText returns that spelling.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText reads a duration above zero.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < time.Millisecond {
		return errors.New("write a length of time above zero, such as 90m or 720h")
	}
	*d = Duration(parsed)
	return nil
}

type file struct {
	Version int   `json:"version"`
	Keys    []Key `json:"keys"`
}

var (
	keyName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@-]{0,63}$`)
	keyHash = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

// NewToken returns a secret of 130 random bits, so a plain hash of it is safe to store.
func NewToken() string { return "mg_" + rand.Text() }

// Hash returns what the file holds in place of token.
func Hash(token string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(token))) }

// Reaches reports whether one of the key's names or patterns matches collection.
func (k Key) Reaches(collection string) bool {
	return slices.ContainsFunc(k.Collections, func(pattern string) bool {
		matches, _ := path.Match(pattern, collection)
		return matches
	})
}

// Powers returns the key as the policy sees it.
func (k Key) Powers() policy.Key {
	return policy.Key{Author: k.Author, Cap: k.MaxTrust, ReadOnly: k.ReadOnly, Scoped: len(k.Scope)+len(k.PerRequest) > 0, MayCreate: k.MayCreate, MayDrop: k.MayDrop}
}

// Grant returns the key's view, as the policy narrows it for each request.
func (k Key) Grant() policy.Grant {
	return policy.Grant{Users: k.Users, PerRequest: k.PerRequest, View: policy.View{
		Author: k.Author, Origin: k.Origin, MinTrust: k.MinTrust, MaxTrust: k.MaxTrust, Metadata: k.Scope, Shared: k.Shared,
		ReadOnly: k.ReadOnly, MaxAge: time.Duration(k.MaxAge).Milliseconds(),
	}}
}

func (k Key) checkScope() error {
	for _, key := range k.PerRequest {
		if _, fixed := k.Scope[key]; fixed {
			return fmt.Errorf("%.64q is both in its scope and given with each request: leave out one or the other", key)
		}
		if key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, "=,") {
			return fmt.Errorf("%.64q cannot be given with each request: name one metadata key, such as user, with no value", key)
		}
	}
	for key, values := range k.Shared {
		if k.Scope[key] == "" && !slices.Contains(k.PerRequest, key) {
			return fmt.Errorf("it shares records by %.64q, and has no value of its own for that: add --per-request or --scope", key)
		}
		if slices.Contains(values, k.Scope[key]) || slices.Contains(values, "") {
			return fmt.Errorf("a shared value of %.64q is empty, or is its own", key)
		}
	}
	return nil
}

func (k Key) check() error {
	switch {
	case !keyName.MatchString(k.Name):
		return errors.New("its name must be 1 to 64 letters and digits, with . _ @ or - after the first")
	case !keyHash.MatchString(k.Hash):
		return errors.New("its hash is not as key add wrote it")
	case k.Author == "":
		return errors.New("it has no author")
	case !k.MinTrust.Valid() || !k.MaxTrust.Valid():
		return fmt.Errorf("min_trust and max_trust must each be one of %v", trust.Levels())
	case k.ReadOnly && (k.MayCreate || k.MayDrop):
		return errors.New("it is read-only, so it can neither create nor drop a collection: leave out one or the other")
	case k.PlainMetadata && k.ThreeLevels:
		return errors.New("plain metadata has no trust to show in three levels: leave out one or the other")
	case len(k.Collections) == 0:
		return errors.New(`it has no collections: "*" is all of them`)
	}
	for _, pattern := range k.Collections {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("%.64q is neither a collection's name nor a pattern such as support*", pattern)
		}
	}
	return k.checkScope()
}

func check(keys []Key) error {
	taken := map[string]bool{}
	for _, k := range keys {
		if err := k.check(); err != nil {
			return fmt.Errorf("the key %.64q: %w", k.Name, err)
		}
		if taken[k.Name] || taken[k.Hash] {
			return fmt.Errorf("the key %q: another has the same name or token, so remove one", k.Name)
		}
		taken[k.Name] = true
		taken[k.Hash] = true
		if !k.Users {
			continue
		}
		if i := slices.IndexFunc(keys, func(other Key) bool { return k.Grant().SpeaksFor(other.Author) }); i >= 0 {
			return fmt.Errorf("the key %.64q: its author could be one of the users of the key %q, so give it another", keys[i].Name, k.Name)
		}
	}
	return nil
}

// Parse returns every key or none. It refuses a field that it does not know,
// which may be a misspelt restriction.
func Parse(data []byte) ([]Key, error) {
	data, err := io.ReadAll(plain.Text(bytes.NewReader(data)))
	if err != nil || !utf8.Valid(data) {
		return nil, errors.New("it is not UTF-8: save it as that")
	}
	var f file
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err = dec.Decode(&f)
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("it has version %d: upgrade memgate", f.Version)
	case err != nil:
		return nil, fmt.Errorf("it is not JSON as key add writes it: %w", err)
	case f.Version != version || dec.More():
		return nil, errors.New(`it must be one object, with "version": 1`)
	}
	if err := check(f.Keys); err != nil {
		return nil, err
	}
	return f.Keys, nil
}

// Format returns the file that holds keys.
func Format(keys []Key) ([]byte, error) {
	if err := check(keys); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(file{version, append([]Key{}, keys...)}, "", "  ")
	return append(data, '\n'), err
}
