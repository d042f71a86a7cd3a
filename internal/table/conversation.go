package table

import (
	"context"

	"github.com/memgate/memgate/internal/lineage/named"
	"github.com/memgate/memgate/internal/lineage/recall"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Remember tells the holder's conversation, if there is one, of sources. After an error it must not be given them.
func (h Handle) Remember(ctx context.Context, sources ...policy.Citation) error {
	if h.Named != nil {
		return h.Named.Read(ctx, sources)
	}
	for _, c := range sources {
		h.Memory.Read(c)
	}
	return nil
}

// Recollection is a conversation as a call has loaded it.
type Recollection struct {
	// Memory is nil outside a conversation.
	Memory   *recall.Memory
	loaded   named.Loaded
	recalled recall.Recalled
}

// Recollect loads the holder's conversation. A named one leaves out what its writes have cited, unless whole is set.
func (h Handle) Recollect(ctx context.Context, whole bool) (r Recollection, err error) {
	r.Memory = h.Memory
	if h.Named != nil {
		var cited []recall.Note
		r.loaded, err = h.Named.Load(ctx)
		if err == nil && whole {
			cited, err = h.Named.Cited(ctx, r.loaded)
		}
		r.Memory = h.Memory.With(r.loaded.Notes, cited)
	}
	r.recalled = r.Memory.Recall()
	return r, err
}

// Wrote tells the holder's conversation of new versions, whose links to all that b recalled have been stored.
func (h Handle) Wrote(ctx context.Context, b *Batch, versions []policy.Citation) error {
	if h.Named != nil {
		return h.Named.Wrote(ctx, b.seen.loaded, versions)
	}
	h.Memory.Wrote(b.seen.recalled, versions)
	return nil
}

// Trust returns the level that would cap a write in the holder's conversation now, and the records that set it.
func (h Handle) Trust(ctx context.Context, caller policy.Caller) (level trust.Level, because []stamp.Source, _ error) {
	if _, err := h.Latest(ctx); err != nil {
		return "", nil, err
	}
	for whole := h.Named == nil; ; whole = true {
		b, err := h.loadAs(ctx, caller, nil, whole)
		if err != nil {
			return "", nil, err
		}
		level = b.Rules.Cap(b.Caller.Seen, caller.Author)
		if whole || b.seen.Memory.Explains(level) {
			return level, b.seen.Memory.Causes(b.Rules, level, b.Records), nil
		}
	}
}
