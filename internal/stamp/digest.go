package stamp

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
)

// Signer makes digests with one algorithm and key. The zero Signer has no key.
type Signer struct {
	hashers *sync.Pool
	prefix  string
}

// A hasher is reused, since every row that is read needs one.
type hasher struct {
	hash.Hash
	buffer []byte
}

func poolOf(newHash func() hash.Hash) *sync.Pool {
	return &sync.Pool{New: func() any { return &hasher{Hash: newHash()} }}
}

var unkeyedHashers = poolOf(sha256.New)

// Keyed reports whether the signer's digests are seals.
func (s Signer) Keyed() bool { return s.hashers != nil }

// KeyID returns the id of the signer's key, as its seals have it, or "".
func (s Signer) KeyID() string {
	return strings.TrimSuffix(strings.TrimPrefix(s.prefix, sealPrefix), ":")
}

// Same reports whether the two signers make the same digests.
func (s Signer) Same(other Signer) bool { return s.prefix == other.prefix }

// Sign returns the digest of a list of normal values.
func (s Signer) Sign(values []any) string {
	pool := cmp.Or(s.hashers, unkeyedHashers)
	h := pool.Get().(*hasher)
	defer pool.Put(h)
	h.Reset()
	h.buffer = encodeList(h.buffer[:0], values)
	_, _ = h.Write(h.buffer) // a hash never fails
	h.buffer = append(h.Sum(h.buffer[:0]), cmp.Or(s.prefix, unkeyedPrefix)...)
	h.buffer = hex.AppendEncode(h.buffer, h.buffer[:sha256.Size])
	return string(h.buffer[sha256.Size:])
}

// Verify reports whether digest is this signer's digest of values.
func (s Signer) Verify(digest string, values []any) bool {
	return hmac.Equal([]byte(digest), []byte(s.Sign(values)))
}

const (
	unkeyedPrefix = "sha256:"
	sealPrefix    = "hmac-sha256:"
)

// MinKeyBytes is the length of the shortest seal key.
const MinKeyBytes = 32

// Keyring is a store's seal keys, perhaps none.
type Keyring []Signer

// NewKeyring copies keys into a keyring.
func NewKeyring(keys [][]byte) Keyring {
	var ring Keyring
	for _, key := range keys {
		key = slices.Clone(key)
		mac := func() hash.Hash { return hmac.New(sha256.New, key) }
		id := mac()
		id.Write([]byte("memgate key id"))
		ring = append(ring, Signer{poolOf(mac), sealPrefix + hex.EncodeToString(id.Sum(nil)[:8]) + ":"})
	}
	return ring
}

// OnlyVerifying returns the keyring that verifies what r does, and signs with no key.
func (r Keyring) OnlyVerifying() Keyring { return append(Keyring{{}}, r...) }

// Lacks reports whether a stored digest is a seal by a key that is not in the ring.
func (r Keyring) Lacks(stored any) bool {
	digest, _ := stored.(string)
	_, known := r.Named(digest)
	return !known && strings.HasPrefix(digest, sealPrefix)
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
		if s.Keyed() && strings.HasPrefix(digest, s.prefix) {
			return s, true
		}
	}
	return Signer{}, strings.HasPrefix(digest, unkeyedPrefix)
}

// encode appends the bytes of a normal value: a type letter, eight bytes, and
// any content. No two values share an encoding, nor is one a prefix of another.
func encode(b []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return append(head(b, 's', uint64(len(v))), v...)
	case int64:
		return head(b, 'i', uint64(v)) //nolint:gosec // two's complement is the format
	case uint64: // the format signs it rounded; the spilled JSON has the digits
		return encode(b, float64(v))
	case float64:
		return head(b, 'f', math.Float64bits(v))
	case bool:
		if v {
			return head(b, 'b', 1)
		}
		return head(b, 'b', 0)
	case []any:
		return encodeList(b, v)
	case map[string]any:
		b = head(b, 'm', uint64(len(v)))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b = encode(encode(b, key), v[key])
		}
		return b
	}
	return head(b, 'n', 0)
}

func encodeList(b []byte, items []any) []byte {
	b = head(b, 'l', uint64(len(items)))
	for _, item := range items {
		b = encode(b, item)
	}
	return b
}

func head(b []byte, letter byte, n uint64) []byte {
	return binary.BigEndian.AppendUint64(append(b, letter), n)
}
