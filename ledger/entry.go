package ledger

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Entry is one read, one batch of changes, or one refusal.
type Entry struct {
	// Number is its place in the chain. Outcomes take numbers too, so a log has gaps.
	Number int64     `json:"entry"`
	Time   time.Time `json:"time"`
	// Call is the name of a [memgate.Call], or erase, prune or refusals.
	Call       string `json:"call"`
	Backend    string `json:"backend,omitempty"`
	Collection string `json:"collection,omitempty"`
	// Store is as in [memgate.Call].
	Store string `json:"store,omitempty"`
	// Author and Origin are the caller's.
	Author   string      `json:"author,omitempty"`
	Origin   string      `json:"origin,omitempty"`
	MinTrust trust.Level `json:"min_trust,omitempty"`
	// Operator is the person who ran the process: see [Options].
	Operator string `json:"operator,omitempty"`
	// Conversation and TraceID are as in [memgate.Call].
	Conversation string `json:"conversation,omitempty"`
	TraceID      string `json:"trace_id,omitempty"`
	// PartOf is the first entry of its call, if that has made several.
	PartOf  int64    `json:"part_of,omitempty"`
	Outcome Outcome  `json:"outcome,omitempty"`
	Records []Record `json:"records,omitempty"`
	// Count is the number of refusals that were only counted, of entries pruned, or of versions erased.
	Count int64 `json:"count,omitempty"`
}

// Outcome says what became of an entry's call.
type Outcome string

// The outcomes.
const (
	Served  Outcome = "served"  // a read
	Done    Outcome = "done"    // the backend took the change
	Failed  Outcome = "failed"  // it returned an error, and may have stored part
	Unknown Outcome = "unknown" // the change is under way, or its process died
	Refused Outcome = "refused" // nothing was sent
)

// Record is a record of an entry, or an author's tier.
type Record struct {
	ID string `json:"id"`
	// Identities names the identity collection if this is no record, but a tier. ID is then the author.
	Identities string `json:"identities,omitempty"`
	// Containment is as in [memgate.Change]. If it is set, this is no tier either.
	Containment string `json:"containment,omitempty"`
	// State is what was served or written. It is empty for a delete or a refusal.
	State
	// Before is what a change replaced, and is empty for something new.
	Before State `json:"before,omitzero"`
}

// State is a record at one moment, without its text.
type State struct {
	Trust  trust.Level `json:"trust,omitempty"`
	Digest string      `json:"digest,omitempty"`
	// A read's entry has none of these.
	Version       string   `json:"version,omitempty"`
	Author        string   `json:"author,omitempty"`
	Sources       []Ref    `json:"sources,omitempty"`
	SourceAuthors []string `json:"source_authors,omitempty"`
}

// Ref names a record.
type Ref struct {
	Collection string `json:"collection"`
	ID         string `json:"id"`
}

func stateOf(v *memgate.Version) (s State) {
	if v != nil {
		s = State{Trust: v.Trust, Digest: v.Digest, Version: v.Version, Author: v.Author, SourceAuthors: v.SourceAuthors}
		for _, source := range v.Sources {
			s.Sources = append(s.Sources, Ref(source))
		}
	}
	return s
}

func (s State) by(author string) bool {
	return s.Author == author || slices.Contains(s.SourceAuthors, author)
}

func (r Record) key() admin.Key {
	switch {
	case r.Containment != "":
		return admin.Key{ID: r.ID, Kind: admin.Roots, Containment: r.Containment}
	case r.Identities != "":
		return admin.Key{ID: r.ID, Kind: admin.Tier}
	}
	return recordKey(r.ID)
}

func recordKey(id string) admin.Key { return admin.Key{ID: id, Kind: admin.Record} }

// Ref returns the name of r, which is a record of e.
func (e Entry) Ref(r Record) Ref {
	if r.key().Kind == admin.Tier {
		return Ref{r.Identities, r.ID}
	}
	return Ref{e.Collection, r.ID}
}

// Writes reports whether e's call makes new versions of records, as an operator's calls do not.
func (e Entry) Writes() bool { return writes(e.Call) }

func writes(call string) bool { return call == "put" || call == "update" || call == "import" }

// The ledger's own calls.
const callOutcome, callErase, callPrune, callRefusals = "outcome", "erase", "prune", "refusals"

// A body is an entry as the chain holds it.
type body struct {
	Version  int    `json:"v"`
	Previous string `json:"previous"` // the hash of the entry before
	Entry
	// These have an item for each record, or none.
	Rows []string `json:"rows,omitempty"` // the salted hash of its old row, if it had one
	Back []int64  `json:"back,omitempty"` // in an undo, the entry whose old row it restores
	// Of is the change that an outcome belongs to, or the last entry that a prune drops.
	Of int64 `json:"of,omitempty"`
	// OfHash is that last entry's hash.
	OfHash string `json:"of_hash,omitempty"`
}

// changes reports whether b was entered before a change was sent.
func (b *body) changes() bool { return b.Rows != nil }

// The kinds of key by which an entry is found.
const (
	changedID = "c" // or refused, or erased
	servedID  = "s"
	writer    = "w"
	reader    = "r"
	madeBy    = "a" // the author, or a source author, of a changed record
	madeFrom  = "f" // the id of one of its sources
	partOf    = "p"
	outcomeOf = "e"
	oldRowOf  = "o" // not an entry's key, but an old row's
)

// keyOf returns a key. Two texts may have the same one, so whatever it finds is checked.
func keyOf(kind, text string) int64 {
	sum := sha256.Sum256([]byte(kind + text))
	return int64(binary.BigEndian.Uint64(sum[:]) >> 1)
}

func entryKey(kind string, n int64) int64 { return keyOf(kind, strconv.FormatInt(n, 10)) }

func rowKey(collection string, r Record) int64 {
	return keyOf(oldRowOf, stamp.Brief(cmp.Or(r.Identities, collection), r.ID))
}

// keys returns those of b, each once.
func (b *body) keys() (keys []int64) {
	idKind, callerKind := changedID, writer
	if b.Outcome == Served {
		idKind, callerKind = servedID, reader
	}
	type lookup struct{ kind, text string }
	lookups := map[lookup]bool{{callerKind, b.Author}: true}
	for _, r := range b.Records {
		keys = append(keys, keyOf(idKind, r.ID))
		for _, s := range []State{r.State, r.Before} {
			lookups[lookup{madeBy, s.Author}] = true
			for _, author := range s.SourceAuthors {
				lookups[lookup{madeBy, author}] = true
			}
			for _, source := range s.Sources {
				lookups[lookup{madeFrom, source.ID}] = true
			}
		}
	}
	for l := range lookups {
		if l.text != "" {
			keys = append(keys, keyOf(l.kind, l.text))
		}
	}
	if b.Call == callOutcome {
		keys = append(keys, entryKey(outcomeOf, b.Of))
	} else if b.PartOf != 0 {
		keys = append(keys, entryKey(partOf, b.PartOf))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

func signed(text string) []any { return []any{"memgate ledger", text} }

func saltedHash(salt, row string) string { return stamp.Brief("memgate old row", salt, row) }

func broken(n int64, format string, args ...any) error {
	return fmt.Errorf("%w: entry %d %s", ErrBroken, n, fmt.Sprintf(format, args...))
}

// lacksKey is a mismatch too, since the entry is more likely to be sound than forged.
func lacksKey(n int64) error {
	return fmt.Errorf("%w: %w", memgate.ErrMismatch, broken(n, "is keyed with a key that was not given: give the seal keys, the older ones too"))
}

// decode returns the entry in a row of the table, if its hash is right.
func (l *Ledger) decode(n, at int64, text, hash string) (*body, error) {
	signer, known := l.keys.Named(hash)
	if l.keys.Lacks(hash) {
		return nil, lacksKey(n)
	}
	if !known || !signer.Verify(hash, signed(text)) {
		return nil, broken(n, "has been edited")
	}
	b := &body{}
	err := json.Unmarshal([]byte(text), b)
	switch {
	case err != nil || b.Time.UnixMilli() != at:
		return nil, broken(n, "has been edited")
	case l.requiresSeals && !signer.Keyed():
		return nil, broken(n, "has no key: it was rewritten, or is from before the seals, and then must be pruned")
	case b.Number != n:
		return nil, broken(n, "has been moved: it was written as entry %d", b.Number)
	case b.Version != formatVersion:
		return nil, backend.Invalid("entry %d has the format %d: upgrade memgate", n, b.Version)
	case b.changes() && len(b.Rows) != len(b.Records) || b.Back != nil && len(b.Back) != len(b.Records):
		return nil, broken(n, "has been edited")
	}
	return b, nil
}
