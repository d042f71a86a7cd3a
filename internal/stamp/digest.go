package stamp

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"strings"
)

// Signer makes digests with one algorithm and key. The zero Signer has no key.
type Signer struct {
	key    []byte
	prefix string
}

// Keyed reports whether the signer's digests are seals.
func (s Signer) Keyed() bool { return s.key != nil }

// Same reports whether the two signers make the same digests.
func (s Signer) Same(other Signer) bool { return s.prefix == other.prefix }

// Sign returns the digest of a list of normal values.
func (s Signer) Sign(values []any) string {
	message := encode(make([]byte, 0, 1024), values)
	if !s.Keyed() {
		sum := sha256.Sum256(message)
		return unkeyedPrefix + hex.EncodeToString(sum[:])
	}
	return s.prefix + hex.EncodeToString(mac(s.key, message))
}

// Verify reports whether digest is this signer's digest of values.
func (s Signer) Verify(digest string, values []any) bool {
	return hmac.Equal([]byte(digest), []byte(s.Sign(values)))
}

const unkeyedPrefix = "sha256:"

// Keyring is a store's seal keys, perhaps none.
type Keyring []Signer

// NewKeyring copies keys into a keyring.
func NewKeyring(keys [][]byte) Keyring {
	var ring Keyring
	for _, key := range keys {
		id := hex.EncodeToString(mac(key, []byte("memgate key id"))[:8])
		ring = append(ring, Signer{key: slices.Clone(key), prefix: "hmac-sha256:" + id + ":"})
	}
	return ring
}

// Current returns the signer of new writes.
func (r Keyring) Current() Signer {
	if len(r) == 0 {
		return Signer{}
	}
	return r[0]
}

// Named returns the signer that digest names, if it is the unkeyed one or in the ring.
func (r Keyring) Named(digest string) (Signer, bool) {
	for _, s := range r {
		if strings.HasPrefix(digest, s.prefix) {
			return s, true
		}
	}
	return Signer{}, strings.HasPrefix(digest, unkeyedPrefix)
}

// Accepts reports whether a valid digest by s is good enough for this keyring.
func (r Keyring) Accepts(s Signer) bool { return s.Keyed() || len(r) == 0 }

func mac(key, message []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(message)
	return h.Sum(nil)
}

// encode appends the bytes of a normal value: a type letter, eight bytes, and
// any content. No two values share an encoding, nor is one a prefix of another.
func encode(b []byte, v any) []byte {
	head := func(letter byte, n uint64) []byte { return binary.BigEndian.AppendUint64(append(b, letter), n) }
	switch v := v.(type) {
	case string:
		return append(head('s', uint64(len(v))), v...)
	case int64:
		return head('i', uint64(v)) //nolint:gosec // two's complement is the format
	case float64:
		return head('f', math.Float64bits(v))
	case bool:
		if v {
			return head('b', 1)
		}
		return head('b', 0)
	case []any:
		b = head('l', uint64(len(v)))
		for _, item := range v {
			b = encode(b, item)
		}
		return b
	case map[string]any:
		b = head('m', uint64(len(v)))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b = encode(encode(b, key), v[key])
		}
		return b
	}
	return head('n', 0)
}
