package memgate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A writer decides what one Put or Delete may do, and how its records are stamped.
type writer struct {
	judge
	handle handle
	author string
	limit  trust.Level       // the lower of the author's tier and the view's MaxTrust
	stored map[string]ranked // the rows that the call touches or cites, as they are now
	seen   *lineage          // what the handle's conversations remember
}

func (h handle) newWriter(ctx context.Context, author string, rowIDs []string) (w writer, err error) {
	w = writer{handle: h, author: author, limit: cmp.Or(h.scope.MaxTrust, trust.System), seen: h.recall()}
	if w.judge, err = h.newJudge(ctx); err != nil {
		return w, err
	}
	for _, source := range w.seen.sources {
		rowIDs = append(rowIDs, h.ownRow(source)...)
	}
	if w.stored, err = w.load(ctx, rowIDs); err != nil {
		return w, err
	}
	if err := w.directory.Confirm(ctx, w.tiers, slices.Values([]string{author})); err != nil {
		return w, err
	}
	if author != "" {
		w.limit = w.limit.Min(w.tiers.Of(author))
	}
	w.refresh(w.seen)
	return w, nil
}

// standing is how the caller ranks when it writes label, made from sources.
func (w writer) standing(label trust.Level, sources *lineage) trust.Level {
	level := w.limit.Min(sources.level).Min(w.lowestTier(sources.sortedAuthors()))
	if label = w.labelOrDefault(label); label != "" {
		level = level.Min(label)
	}
	return level
}

// labelOrDefault returns "" for a record that goes by its author.
func (w writer) labelOrDefault(label trust.Level) trust.Level {
	if label == "" && w.author == "" {
		return w.opts.DefaultTrust
	}
	return label
}

// mayReplace is rule 14. It returns why the caller may not replace or delete old, or "".
func (w writer) mayReplace(old ranked, standing trust.Level) string {
	switch {
	case !w.matches(w.handle.scope.filter(), old):
		return "it is outside the view"
	case old.reason == ReasonQuarantined || w.flaw(old.Entry) != "":
		return fmt.Sprintf("it is left to the operator (%s)", old.reason)
	case !standing.AtLeast(old.trust):
		return fmt.Sprintf("it ranks %s, above the caller's %s", old.trust, standing)
	case !standing.AtLeast(trust.Owner) && old.author() != "" && old.author() != w.author:
		return "it is another author's"
	}
	return ""
}

// stamp returns the stamp that d gets, or why it may not be written.
func (w writer) stamp(d draft) (_ stamp.Stamp, refusal string, _ error) {
	if d.Trust != "" && !w.limit.AtLeast(d.Trust) {
		return stamp.Stamp{}, fmt.Sprintf("the label %s is above the caller's %s", d.Trust, w.limit), nil
	}
	if !w.handle.scope.filter().Match(d.Metadata) {
		return stamp.Stamp{}, "its metadata is outside the view", nil
	}

	// What a record takes from its own earlier text lowers its label, but not
	// the caller: an owner may edit a peer's record.
	others, earlier := w.declared(d)
	declared := len(others.sources)
	others.merge(w.seen)
	standing := w.standing(d.Trust, others)
	old, exists := w.stored[d.rowID]
	if exists {
		if refusal := w.mayReplace(old, standing); refusal != "" {
			return stamp.Stamp{}, refusal, nil
		}
		switch {
		case d.Trust != "":
		case old.author() == w.author:
			hit := w.hit(old)
			hit.Trust, hit.Provenance.Author = w.statedCeiling(old.Entry), ""
			earlier.addEarlier(hit)
		default:
			earlier.addEarlier(w.hit(old))
		}
	}
	if n := len(distinct(append(others.sources[:declared:declared], earlier.sources...))); n > maxSources {
		return stamp.Stamp{}, "", invalid("with its earlier ones it has %d sources, past the limit of %d", n, maxSources)
	}
	others.merge(earlier)

	label := w.labelOrDefault(d.Trust)
	level := cmp.Or(label, trust.System).Min(cmp.Or(w.handle.scope.MaxTrust, trust.System)).Min(others.ceiling())
	if exists && !level.AtLeast(old.trust) {
		return stamp.Stamp{}, fmt.Sprintf("it ranks %s, above its replacement's %s", old.trust, level), nil
	}
	s := stamp.Stamp{Label: string(level), Origin: d.Origin, Author: w.author}
	if label == "" && level == trust.System {
		s.Label = stamp.ByAuthor
	}
	s.Lineage, s.Quarantine = w.storable(others, d.rowID), sortedKeys(others.quarantine)
	return s, "", nil
}

// refusals collects the ids that a batch may not write.
type refusals []string

func (r *refusals) add(id, why string) {
	if why != "" {
		*r = append(*r, fmt.Sprintf("%q: %s", id, why))
	}
}

func (r *refusals) err() error {
	if len(*r) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrProtected, strings.Join(*r, "; "))
}
