package memgate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

// Options configures a [Store]. Every field is optional.
type Options struct {
	// Embedder embeds the records and queries that have no vector.
	Embedder Embedder
	// Layout defaults to the adapter's own.
	Layout Layout
	// LegacyTrust is the rank of records with no label. The default is trusted.
	LegacyTrust trust.Level
	// DefaultTrust is the label of writes with neither label nor author. The
	// default is trusted.
	DefaultTrust trust.Level
	// IdentityCollection holds authors' tiers, and the quarantines. The default is memgate_identities.
	// The links between records are in a collection with that name and _links, and named conversations in one with _conversations.
	IdentityCollection string
	// IdentityRefresh is the longest that a tier or a quarantine from another Store goes
	// unseen. The default is one second.
	IdentityRefresh time.Duration
	// SealKeys turns seals on: whatever lacks a valid one ranks untrusted. The
	// first key seals and all verify. Each is at least 32 random bytes.
	SealKeys [][]byte
	// SealStage lets running processes move to seals one at a time. With SealKeys
	// the default is [SealsRequired].
	SealStage SealStage
	// Indexes names text keys of your metadata for Prepare to index.
	Indexes []string
	// Adaptive lets a gated search try a small unfiltered fetch first, while that
	// keeps finding enough eligible records. On Chroma, whose filters are slow, it
	// does so by default. The gate is the same either way.
	Adaptive bool
	// NativeOnly forbids that fetch on every backend, so that each search sends
	// the database a filter. It overrides Adaptive.
	NativeOnly bool
	// Hooks are told of every read and change, in order. The packages ledger and
	// contrib/otel each give one.
	Hooks []Hook
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Layout says where a collection keeps text and metadata. Each adapter's
// package has presets for the collections that other libraries write.
type Layout = driver.Layout

// SealStage says how far a process has moved to seals. Processes at neighbouring
// stages can share a collection, so they can be restarted one at a time. The order
// is no keys, SealsAccepted, SealsWritten, [Store.Reseal], and SealsRequired.
type SealStage string

// The stages. Only the last protects against someone with access to the database.
const (
	// SealsAccepted reads records with and without seals, and writes none.
	SealsAccepted SealStage = "accepted"
	// SealsWritten reads records with and without seals, and seals what it writes.
	SealsWritten SealStage = "written"
	// SealsRequired seals what it writes, and ranks whatever has no seal untrusted.
	SealsRequired SealStage = "required"
)

func (o Options) withDefaults() Options {
	o.LegacyTrust = cmp.Or(o.LegacyTrust, trust.Trusted)
	o.DefaultTrust = cmp.Or(o.DefaultTrust, trust.Trusted)
	o.IdentityCollection = cmp.Or(o.IdentityCollection, "memgate_identities")
	o.IdentityRefresh = cmp.Or(o.IdentityRefresh, time.Second)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if len(o.SealKeys) > 0 {
		o.SealStage = cmp.Or(o.SealStage, SealsRequired)
	}
	return o
}

func (o Options) check() error {
	errs := []error{
		table.CheckLevel("LegacyTrust", o.LegacyTrust),
		table.CheckLevel("DefaultTrust", o.DefaultTrust),
		table.CheckName("IdentityCollection", o.IdentityCollection),
		o.checkSealStage(),
	}
	if o.IdentityRefresh < 0 {
		errs = append(errs, table.Invalid("IdentityRefresh is negative"))
	}
	for i, key := range o.SealKeys {
		if len(key) < stamp.MinKeyBytes {
			errs = append(errs, table.Invalid("seal key %d has %d bytes and needs at least %d", i+1, len(key), stamp.MinKeyBytes))
		}
	}
	for _, key := range o.Indexes {
		errs = append(errs, table.CheckName("a key in Indexes", key))
	}
	for key, v := range o.Layout.Defaults {
		errs = append(errs, table.CheckName("a key in Layout.Defaults", key), table.CheckText("a value in Layout.Defaults", v, table.MaxNameBytes))
	}
	return errors.Join(errs...)
}

func (o Options) checkSealStage() error {
	switch {
	case o.SealStage == "":
	case o.SealStage != SealsAccepted && o.SealStage != SealsWritten && o.SealStage != SealsRequired:
		return table.Invalid("the seal stage %.64q is none of accepted, written and required", o.SealStage)
	case len(o.SealKeys) == 0:
		return table.Invalid("a seal stage needs a key: set Options.SealKeys")
	}
	return nil
}

// config returns checked options as the table takes them.
func (o Options) config(collection string) table.Config {
	c := table.Config{
		Name:               collection,
		IdentityCollection: o.IdentityCollection,
		IdentityRefresh:    o.IdentityRefresh,
		Rules:              policy.Rules{Legacy: o.LegacyTrust, Default: o.DefaultTrust, Seals: o.SealStage == SealsRequired},
		Keys:               stamp.NewKeyring(o.SealKeys),
		SealStage:          table.SealStage(o.SealStage),
		GivenLayout:        o.Layout,
		Indexes:            slices.Clone(o.Indexes),
		Logger:             o.Logger,
		RecordError:        newRecordError,
	}
	if o.SealStage == SealsAccepted {
		c.Keys = c.Keys.OnlyVerifying()
	}
	if o.Embedder != nil {
		c.Embedder = tableEmbedder{o.Embedder}
	}
	if named, ok := o.Embedder.(interface{ Model() string }); ok {
		c.Model = named.Model()
	}
	for _, hook := range o.Hooks {
		c.Hooks = append(c.Hooks, hook.forTable())
	}
	return c
}

// A tableEmbedder tells the table which text an [Embedder] has failed on.
type tableEmbedder struct{ Embedder }

func (e tableEmbedder) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	vectors, err := e.Embedder.EmbedDocuments(ctx, texts)
	if at, named := errors.AsType[*RecordError](err); named && at.Index >= 0 && at.Index < len(texts) {
		return nil, &table.TextError{Index: at.Index, Err: at.Err}
	}
	return vectors, err
}
