package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// History is a store during one of the ledger's calls.
type History struct {
	Backend, Collection, Identities string
	// Store is as the hooks are told it. The collection did not exist at Since, which may be 0.
	Store string
	Since int64

	op   *operation
	undo *undoing // see BeginUndo
}

// WithHistory runs f as an operator's call. name is the call's, for the hooks.
func (a *Admin) WithHistory(ctx context.Context, name string, f func(context.Context, History) error) error {
	_, err := a.operate(ctx, request{name: name}, func(ctx context.Context, op *operation) error {
		return f(ctx, History{
			Backend: a.Info.Name, Collection: a.Name, Identities: a.IdentityCollection, Store: a.StoreID(), Since: a.Settings.Since(),
			op: op, undo: &undoing{lowerings: map[trust.Level]stamp.Key{}},
		})
	})
	return err
}

// Key names a record, an author's tier, or the roots that an id has in its quarantines or in one lowering.
type Key struct {
	ID          string
	Kind        Kind
	Containment string // of Roots: see [table.RootsKey]
}

// Kind says which of those a key names. An undo takes them back in this order.
type Kind int

// The kinds.
const (
	Tier Kind = iota
	Roots
	Record
)

// Current is a record or a tier as it is now.
type Current struct {
	Digest, Text string
	Trust        trust.Level
	Version      stamp.Version
	Author       string
}

func (op *operation) rowID(key Key) string {
	if key.Kind == Tier {
		return identity.RowID(key.ID)
	}
	return op.Codec.RowID(key.ID)
}

// Now returns those of keys that exist, as they are.
func (h History) Now(ctx context.Context, keys []Key) (map[Key]Current, error) {
	op := h.op
	found := map[Key]Current{}
	var recordRows, tierRows []string
	for _, key := range keys {
		switch key.Kind {
		case Tier:
			tierRows = append(tierRows, op.rowID(key))
		case Record:
			recordRows = append(recordRows, op.rowID(key))
		case Roots:
			if digest := table.RootsDigest(h.rootsOn(key.ID, key.Containment)); digest != "" {
				found[key] = Current{Digest: digest}
			}
		}
	}
	records, err := op.Load(ctx, recordRows)
	if err != nil {
		return nil, err
	}
	tiers, err := op.Identities.Rows(ctx, tierRows)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if row, exists := tiers[op.rowID(key)]; exists && key.Kind == Tier {
			found[key] = Current{Digest: identity.Digest(row)}
		}
		if e := records[op.rowID(key)]; e != nil && key.Kind == Record {
			level, _ := op.Rules.Rank(&e.Stored)
			found[key] = Current{Digest: e.Digest(), Text: e.Text, Trust: level, Version: op.Rules.Home.Version(&e.Stored), Author: policy.Author(&e.Stored)}
		}
	}
	return found, nil
}

// Text returns the text of a row that a hook was given.
func (h History) Text(packed []byte) (string, error) {
	row, err := table.Unpack(packed)
	return h.op.Codec.Decode(row).Text, err
}

// Digests has the digest of each of some records, by id.
type Digests map[string]string

func byOrFrom(author string) filter.Expr {
	return filter.Or(filter.Eq(native.FactAuthor, author), filter.Contains(native.FactSources, author))
}

// ByOrFrom returns the records that author wrote, or that were made from that author's work, since a time that may be zero.
func (h History) ByOrFrom(ctx context.Context, author string, since time.Time) (Digests, error) {
	found, where := Digests{}, byOrFrom(author)
	if !since.IsZero() {
		where = filter.And(where, filter.Ge(native.FactTime, since.UnixMilli()))
	}
	err := h.op.scan(ctx, where, func(page []*stamp.Entry) error {
		for _, e := range page {
			found[e.ID] = e.Digest()
		}
		return nil
	})
	return found, err
}

// A VersionOf names one version of a record. With no Version it is one of format 1.
type VersionOf struct {
	stamp.Source
	Version stamp.Version
}

// Descendants is all that was made from something.
type Descendants struct {
	// Refs are the versions that the links know of, in any collection. Stored are this collection's records among them.
	Refs   []stamp.Ref
	Stored Digests
}

// MadeFrom returns what was made from any version of the record id, through any number of steps.
func (h History) MadeFrom(ctx context.Context, id string) (Descendants, error) {
	work, err := h.op.ReadCasework(ctx)
	if err != nil {
		return Descendants{}, err
	}
	descent, err := h.op.MadeFrom(ctx, work, []string{id})
	if err != nil {
		return Descendants{}, err
	}
	return h.stored(ctx, descent)
}

// MadeFromVersions is MadeFrom for these versions alone.
func (h History) MadeFromVersions(ctx context.Context, versions []VersionOf) (Descendants, error) {
	work, err := h.op.ReadCasework(ctx)
	if err != nil {
		return Descendants{}, err
	}
	g, err := work.Graph(ctx)
	if err != nil {
		return Descendants{}, err
	}
	var roots []stamp.Root
	for _, v := range versions {
		at := h.op.Rules.Home.At(v.Source)
		roots = append(roots, policy.RootOnVersion(stamp.Ref{Source: v.Source, At: at, Version: cmp.Or(v.Version, stamp.OldVersion(at))}))
	}
	return h.stored(ctx, h.op.Descent(g, roots))
}

func (h History) stored(ctx context.Context, descent table.Descent) (Descendants, error) {
	found := Descendants{descent.Refs, Digests{}}
	for refs := range slices.Chunk(descent.Refs, batchSize) {
		var named []stamp.Source
		for _, ref := range refs {
			named = append(named, ref.Source)
		}
		b, err := h.op.LoadNamed(ctx, named)
		if err != nil {
			return found, err
		}
		for _, e := range b.Stored {
			if descent.Has(&e.Stored) {
				found.Stored[e.ID] = e.Digest()
			}
		}
	}
	return found, nil
}
