package policy

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// Past is what the links know of one id.
type Past struct {
	// Versions have had the id.
	Versions []stamp.Ref
	// UpdatedFrom has, for each life, those that it has kept the text of.
	UpdatedFrom map[stamp.Key][]stamp.Version
}

// Selector is how a call's filter has matched a record.
type Selector int

// The selectors.
const (
	ByFilter  Selector = iota // takes its whole life
	ByID                      // also takes the earlier lives that it goes on from
	ByVersion                 // takes that version alone
)

// RootOn returns where a quarantine of r starts.
func (p Rules) RootOn(r *Record, by Selector, past Past, now int64) stamp.Root {
	ref := p.Home.Ref(r)
	if by == ByVersion {
		return RootOnVersion(ref)
	}
	root := stamp.Root{Source: ref.Source, At: ref.At, Takes: p.lives(r)}
	if !ref.Version.Foreign() && !r.IsOld() {
		root.Since = cmp.Or(r.Lineage.Born, r.Time)
	}
	if by == ByFilter {
		return root
	}
	for i := 0; i < len(root.Takes); i++ {
		for _, life := range past.UpdatedFrom[root.Takes[i].Life()] {
			if !slices.Contains(root.Takes, life) {
				root.Takes = append(root.Takes, life)
			}
		}
	}
	switch {
	case ref.Version.Foreign():
		root.Until = p.latest(ref.At, past, now)
	case r.Author != "":
		root.Until, root.Author = p.latest(ref.At, past, max(now, r.Time)), ref.Author
	}
	return root
}

// lives returns r's life and, if its stamp is broken, the one that the stamp claims.
func (p Rules) lives(r *Record) []stamp.Version {
	return slices.Compact([]stamp.Version{p.Home.Version(r).WholeLife(), p.Home.Claimed(r).Version.WholeLife()})
}

// RootOnID returns where a quarantine of an id starts, when no record has it.
func (p Rules) RootOnID(id string, past Past, now int64) stamp.Root {
	ref := p.Home.Unknown(stamp.Source{ID: id}, now)
	return stamp.Root{Source: ref.Source, At: ref.At, Until: p.latest(ref.At, past, now)}
}

// RootOnVersion returns where a quarantine of one version starts.
func RootOnVersion(ref stamp.Ref) stamp.Root {
	root := stamp.Root{Source: ref.Source, At: ref.At, Takes: []stamp.Version{ref.Version}}
	if !ref.Version.Foreign() {
		root.Since = ref.Time
	}
	return root
}

// latest returns a time that no known version under an id is later than, even if its writer's clock was fast.
func (p Rules) latest(at stamp.Key, past Past, now int64) int64 {
	for _, ref := range past.Versions {
		if !ref.Version.Foreign() {
			now = max(now, ref.Time)
		}
	}
	return p.Cases.after(at, now)
}

// Covers reports whether an open root makes a new one on the same id needless.
func Covers(open, next stamp.Root) bool {
	sameKind := open.Lowering == next.Lowering && open.Lifted == next.Lifted
	takesAll := !slices.ContainsFunc(next.Takes, func(v stamp.Version) bool { return !slices.Contains(open.Takes, v) })
	// While one stamped life has had the id, no other can have come before it.
	sameLife := len(next.Takes) > 0 && next.Author != 0 && open.Until >= next.Since
	earlier := next.Until == 0 || open.Author == next.Author && (open.Until >= next.Until || sameLife)
	return sameKind && takesAll && earlier && open.Since <= next.Since
}

// Releasing is how a release has selected the id of a root.
type Releasing struct {
	// Named says that its filter names the id.
	Named bool
	// Version is one under the id that the filter selects alone, if any.
	Version stamp.Version
	// Matched has the id now, and the filter matches it in more than its version. It may be nil.
	Matched *Record
}

// Releases reports whether a release ends the quarantine that starts at root. A
// filter that only matches a record ends none on an earlier life of its id.
func (p Rules) Releases(root stamp.Root, r Releasing) bool {
	switch {
	case !root.IsQuarantine():
		return false
	case r.Named || len(root.Takes) == 0:
		return r.Named
	case r.Version == root.Takes[0]:
		return true
	case r.Matched == nil || root.Old && !root.Takes[0].IsWholeLife():
		return false
	}
	return slices.Contains(p.lives(r.Matched), root.Takes[0].WholeLife())
}

// LoweringOn returns where a lowering of r starts. It names versions, since r's
// author may give the next one any label.
func (p Rules) LoweringOn(r *Record, past Past, l stamp.Lowering) stamp.Root {
	ref, lives := p.Home.Ref(r), p.lives(r)
	root := loweringOn(ref, l)
	for _, earlier := range past.Versions {
		if slices.Contains(lives, earlier.Version.WholeLife()) && earlier.Version != ref.Version {
			root.Takes = append(root.Takes, earlier.Version)
		}
	}
	slices.Sort(root.Takes[1:])
	root.Takes = slices.Compact(root.Takes)
	return root
}

func loweringOn(ref stamp.Ref, l stamp.Lowering) stamp.Root {
	root := RootOnVersion(ref)
	root.Lowering, root.Level = l.Call, l.Level
	return root
}

// Lifts returns the roots by which r, to which the operator has given a label, leaves the lowerings below that.
func (p Rules) Lifts(r *Record, label trust.Level) (roots []stamp.Root) {
	if p.WhyUnverified(r) != "" || r.Label != string(label) {
		return nil
	}
	ref := p.Home.Ref(r)
	for _, l := range Distinct(r.Reach.Lowerings) {
		if !l.Level.AtLeast(label) {
			root := loweringOn(ref, l)
			root.Lifted = true
			roots = append(roots, root)
		}
	}
	return roots
}

// Lift makes r rank as it will once [Rules.Lifts] have been started for its label.
func (p Rules) Lift(r *Record) {
	if len(p.Lifts(r, trust.Level(r.Label))) > 0 {
		r.Reach.Lowerings = nil
	}
}

// InheritedLowerings returns the roots by which a version that an import or an undo
// brings in takes on the lowerings of its sources.
func (p Rules) InheritedLowerings(link stamp.Link) (groups []stamp.Group) {
	for _, from := range link.From {
		for _, l := range p.Reach(from).Lowerings {
			if !slices.Contains(p.Reach(link.Of).Lowerings, l) {
				groups = append(groups, stamp.Group{Root: loweringOn(link.Of, l)})
			}
		}
	}
	return groups
}

// Limit returns the highest that root lets anything rank.
func Limit(root stamp.Root) trust.Level { return cmp.Or(root.Level, trust.Untrusted) }

// Escapes reports whether a version that root reaches can pass on more trust than
// root allows. ceiling is that of its link.
func Escapes(root stamp.Root, ceiling trust.Level) bool {
	return ceiling == "" || !Limit(root).AtLeast(ceiling)
}
