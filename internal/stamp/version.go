package stamp

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
)

// Key is 64 bits that stand for a life, a version, an author or an id.
type Key uint64

const keyDigits = 16

// KeyOf returns the key of a list of texts.
func KeyOf(texts ...string) Key {
	message := make([]byte, 0, 160)
	for _, text := range texts {
		message = append(head(message, 's', uint64(len(text))), text...)
	}
	sum := sha256.Sum256(message)
	return Key(binary.BigEndian.Uint64(sum[:]))
}

// AuthorKey returns the key of an author, who may have no name.
func AuthorKey(author string) Key { return KeyOf("author", author) }

// NewKey returns a random key.
func NewKey() Key {
	var b [8]byte
	_, _ = rand.Read(b[:]) // never fails
	return Key(binary.BigEndian.Uint64(b[:]))
}

func (k Key) String() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(k)))
}

// MarshalText returns k in hex.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads what MarshalText returns.
func (k *Key) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 64)
	*k = Key(n)
	return err
}

// Version names one write of a record: the key of its life, a hyphen, and a part of its own.
type Version string

// oldPart is the own part of a stamp of format 1, which names no version.
const oldPart = "ffffffffffffffff"

// NewVersion returns a new version in a life.
func NewVersion(life Key) Version { return Version(life.String() + "-" + NewKey().String()) }

// OldVersion returns the version that all of a life's stamps of format 1 have.
func OldVersion(life Key) Version { return Version(life.String() + "-" + oldPart) }

// UnknownVersion stands for whatever had the id at, when nothing says which version that was.
func UnknownVersion(at Key) Version { return OldVersion(at) + oldPart }

// Valid reports whether v has the form of a version.
func (v Version) Valid() bool {
	life, own, _ := strings.Cut(string(v), "-")
	return len(life) == keyDigits && (len(own) == keyDigits || len(own) == 2*keyDigits) && isHex(life) && isHex(own)
}

func isHex(s string) bool { return strings.TrimLeft(s, "0123456789abcdef") == "" }

// Foreign reports whether another program wrote v. Its own part is then a digest
// of its content, and twice as long.
func (v Version) Foreign() bool { return len(v) > 2*keyDigits+1 }

// Life returns the key of v's life.
func (v Version) Life() Key { return v.keyAt(0) }

// Key returns the key of v alone. A version that is cut short after its life has that life's key.
func (v Version) Key() Key { return v.Life() ^ v.keyAt(keyDigits+1) }

func (v Version) keyAt(start int) Key {
	if len(v) < start+keyDigits {
		return 0
	}
	n, _ := strconv.ParseUint(string(v[start:start+keyDigits]), 16, 64) // what is not valid names nothing
	return Key(n)
}

// WholeLife returns v cut short after its life, which stands for all of that life's versions.
func (v Version) WholeLife() Version { return v[:min(len(v), keyDigits)] }

// IsWholeLife reports whether v is cut short in that way.
func (v Version) IsWholeLife() bool { return len(v) == keyDigits }

// Moved returns v for a record that has moved between two ids. Only a life that
// was named after the id changes.
func (v Version) Moved(from, to Key) Version {
	if v == "" || v.Life() != from {
		return v
	}
	return Version(to.String()) + v[len(v.WholeLife()):]
}

// A Ref names a version of a record, with all that it takes to tell whether a quarantine has it.
type Ref struct {
	Source          // with the name of its collection
	At      Key     `json:"at"` // see [Home.At]
	Version Version `json:"version"`
	Author  Key     `json:"author,omitzero"` // 0 if that is not known
	// Time is when it was written. For a foreign version it is when that was read, or first stamped.
	Time int64 `json:"time,omitempty"`
}

// Unread is the time of a foreign version that is still in its row.
const Unread = math.MaxInt64

// ReadAt returns r as it is cited by someone who reads it now.
func (r Ref) ReadAt(now int64) Ref {
	if r.Time == Unread {
		r.Time = now
	}
	return r
}

// Home is a collection, as refs name it and its records.
type Home struct {
	Collection string
	// FullName is the driver's, and RowID the codec's.
	FullName, RowID func(string) string
}

// At returns the key of the row that has a record's id.
func (h Home) At(s Source) Key {
	return KeyOf("id", h.FullName(cmp.Or(s.Collection, h.Collection)), h.RowID(s.ID))
}

// Has reports whether a row that is named in both ways is in this collection.
func (h Home) Has(s Source, at Key) bool { return s.ID != "" && at == h.At(Source{ID: s.ID}) }

// Unknown returns the ref of whatever has had a record's id until now.
func (h Home) Unknown(s Source, now int64) Ref {
	s.Collection = cmp.Or(s.Collection, h.Collection)
	at := h.At(s)
	return Ref{Source: s, At: at, Version: UnknownVersion(at), Time: now}
}

// Version returns the version that r is. Only an intact stamp is believed.
func (h Home) Version(r *Stored) Version {
	if r.State == Intact && r.Lineage.Version != "" {
		return r.Lineage.Version
	}
	at := h.At(Source{ID: r.ID})
	if r.State == Intact {
		return OldVersion(at)
	}
	return Version(at.String() + "-" + Brief("memgate content", r.Text, r.Metadata))
}

// Ref returns the ref of one of the collection's records.
func (h Home) Ref(r *Stored) Ref {
	ref := Ref{Source: Source{h.Collection, r.ID}, At: h.At(Source{ID: r.ID}), Version: h.Version(r), Author: AuthorKey(""), Time: Unread}
	if r.State == Intact {
		ref.Author, ref.Time = AuthorKey(r.Author), r.Time
	}
	return ref
}

// Claimed returns the ref that r's stamp gives it, even if that is broken. With no stamp it is r's own.
func (h Home) Claimed(r *Stored) Ref {
	claim := *r
	if r.State == Broken {
		claim.State = Intact
	}
	return h.Ref(&claim)
}

// Moved returns a ref from an export of the collection from, as it is named here.
func (h Home) Moved(r Ref, from string) Ref {
	if r.ID == "" {
		return r
	}
	if r.Collection == from {
		r.Collection = h.Collection
	}
	at := h.At(r.Source)
	r.At, r.Version = at, r.Version.Moved(r.At, at)
	return r
}
