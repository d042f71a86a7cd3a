package policy

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A record is in quarantine as long as it, or anything that it was made from, is
// under a quarantine that has not been released. A quarantine is a set of roots.
// The links say what was made from those, and the cases keep the answer.

// MaxHeld is the most versions that all quarantines may have together, since every
// process keeps them in memory. The lowerings may have as many again.
const MaxHeld = 1_000_000

// MayHold returns an error if that many are too many.
func MayHold(versions int) error {
	if versions <= MaxHeld {
		return nil
	}
	return fmt.Errorf("that would hold or lower more than %d versions in all, which is the limit: lower the author's tier, select fewer records, or release some", MaxHeld)
}

// Cases is the quarantines and the lowerings at one moment. It never changes. Nil has none.
//
// It is sorted lists, which take half the memory of maps.
type Cases struct {
	causes    []cause
	lowerings []stamp.Lowering
	versions  []entry // and lives
	ids       []since
	earlier   []until
	lifted    map[[2]stamp.Key]bool // by lowering and version
}

// A cause is what a hit needs to know of a root.
type cause struct {
	id       string // empty where that is the version's own
	here     bool
	lowering int32 // its place in Cases.lowerings, where a quarantine has the first
}

type entry struct {
	key   stamp.Key
	cause int32
}

// A since is an id that has had a held or lowered version since a time.
type since struct {
	entry
	time int64
}

// An until is an id whose versions are held up to a time.
type until struct {
	entry
	time   int64
	author stamp.Key
}

func (e entry) sortKey() stamp.Key { return e.key }

type keyed interface{ sortKey() stamp.Key }

func sortByKey[T keyed](list []T) []T {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(a.sortKey(), b.sortKey()) })
	return slices.Clone(list) // with no room to spare
}

func withKey[T keyed](list []T, key stamp.Key) []T {
	start, _ := slices.BinarySearchFunc(list, key, func(e T, key stamp.Key) int { return cmp.Compare(e.sortKey(), key) })
	end := start
	for end < len(list) && list[end].sortKey() == key {
		end++
	}
	return list[start:end]
}

// NewCases returns the cases that have these groups, as a store of home sees them.
func NewCases(home stamp.Home, groups []stamp.Group) *Cases {
	c := &Cases{lowerings: []stamp.Lowering{{}}, lifted: map[[2]stamp.Key]bool{}}
	for _, g := range groups {
		for i := 0; g.Root.Lifted && i < len(g.Root.Takes); i++ {
			c.lifted[[2]stamp.Key{g.Root.Lowering, g.Root.Takes[i].Key()}] = true
		}
	}
	numbers, lowerings := map[cause]int{}, map[stamp.Key]int32{0: 0}
	for _, g := range groups {
		if _, known := lowerings[g.Root.Lowering]; !known {
			lowerings[g.Root.Lowering] = int32(len(c.lowerings)) //nolint:gosec // MaxHeld is far less
			c.lowerings = append(c.lowerings, stamp.Lowering{Call: g.Root.Lowering, Level: g.Root.Level})
		}
		why := cause{lowering: lowerings[g.Root.Lowering]}
		if g.Root.IsQuarantine() && len(g.Members) > 0 {
			why.id, why.here = g.Root.ID, home.Has(g.Root.Source, g.Root.At)
		}
		if _, known := numbers[why]; !known {
			numbers[why] = len(c.causes)
			c.causes = append(c.causes, why)
		}
		c.add(g, numbers[why])
	}
	return c.sorted()
}

func (c *Cases) add(g stamp.Group, cause int) {
	r, n := g.Root, int32(cause) //nolint:gosec // MaxHeld is far less
	if r.Lifted {
		return
	}
	has := func(version stamp.Key) bool { return !c.lifted[[2]stamp.Key{r.Lowering, version}] }
	for _, v := range r.Takes {
		c.versions = append(c.versions, entry{v.Key(), n})
	}
	if len(r.Takes) == 0 || has(r.Takes[0].Key()) {
		c.ids = append(c.ids, since{entry{r.At, n}, r.Since})
	}
	for _, m := range g.Members {
		if has(m.Version) {
			c.versions = append(c.versions, entry{m.Version, n})
			c.ids = append(c.ids, since{entry{m.At, n}, m.Time})
		}
	}
	if r.Until != 0 {
		c.earlier = append(c.earlier, until{entry{r.At, n}, r.Until, r.Author})
	}
}

func (c *Cases) sorted() *Cases {
	return &Cases{slices.Clone(c.causes), c.lowerings, sortByKey(c.versions), sortByKey(c.ids), sortByKey(c.earlier), c.lifted}
}

// IsEmpty reports whether no version is held or lowered.
func (c *Cases) IsEmpty() bool { return c == nil || len(c.versions)+len(c.ids) == 0 }

// having yields the causes that have ref, perhaps more than once.
func (c *Cases) having(ref stamp.Ref) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, key := range [...]stamp.Key{ref.Version.Key(), ref.Version.Life()} {
			for _, e := range withKey(c.versions, key) {
				if !yield(e.cause) {
					return
				}
			}
		}
		for _, e := range withKey(c.earlier, ref.At) {
			byAuthor := e.author == 0 || ref.Author == 0 || e.author == ref.Author
			if ref.Time <= e.time && byAuthor && !yield(e.cause) {
				return
			}
		}
		if !ref.Version.Foreign() {
			return
		}
		for _, e := range withKey(c.ids, ref.At) {
			if Follows(ref, e.time) && !yield(e.cause) {
				return
			}
		}
	}
}

// Follows reports whether ref counts as made from a version that had its id at a
// time. Another program's row does, since it may be that version stored again.
func Follows(ref stamp.Ref, time int64) bool { return ref.Version.Foreign() && time <= ref.Time }

// Reach returns what the cases say of a version.
func (p Rules) Reach(ref stamp.Ref) (r stamp.Reach) {
	if p.Cases.IsEmpty() {
		return r
	}
	for n := range p.Cases.having(ref) {
		why := p.Cases.causes[n]
		switch l := p.Cases.lowerings[why.lowering]; {
		case p.Cases.lifted[[2]stamp.Key{l.Call, ref.Version.Key()}]:
		case l.Call != 0:
			r.Lowerings = append(r.Lowerings, l)
		case why.here || why.id == "" && p.Home.Has(ref.Source, ref.At):
			r.Here = append(r.Here, cmp.Or(why.id, ref.ID))
		default:
			r.Elsewhere = append(r.Elsewhere, cmp.Or(why.id, ref.ID))
		}
	}
	return r
}

// Judge tells a record that has just been read what the cases say of it.
func (p Rules) Judge(r *Record) {
	r.Reach = stamp.Reach{}
	if !p.Cases.IsEmpty() {
		r.Reach = p.Reach(p.Home.Ref(r))
	}
}

// Held reports whether r is in quarantine, by its flag or by a case.
func Held(r *Record) bool { return len(r.Quarantine) > 0 || holds(r.Reach) }

func holds(r stamp.Reach) bool { return len(r.Here)+len(r.Elsewhere) > 0 }

// HeldBy returns some of the ids whose quarantine has reached r, sorted.
func HeldBy(r *Record) []string {
	return flagOf(r.ID, slices.Concat(r.Quarantine, r.Reach.Here, r.Reach.Elsewhere))
}

// loweredTo returns the highest that the lowerings let r rank. They leave an endorsed record alone.
func loweredTo(r *Record) trust.Level {
	if r.Endorsed && r.State == stamp.Intact {
		return trust.System
	}
	return lowest(r.Reach)
}

func lowest(r stamp.Reach) trust.Level {
	level := trust.System
	for _, l := range r.Lowerings {
		level = level.Min(l.Level)
	}
	return level
}

// after returns the time of a version that is written now under an id. It is later
// than any quarantine of the id's earlier versions, whatever the clocks say.
func (c *Cases) after(at stamp.Key, now int64) int64 {
	if c == nil {
		return now
	}
	for _, e := range withKey(c.earlier, at) {
		now = max(now, e.time+1)
	}
	return now
}

// Roots tells which of a list of roots take a version by themselves, with no link.
type Roots struct{ cases *Cases }

// NewRoots returns the Roots of a list.
func NewRoots(list []stamp.Root) Roots {
	c := &Cases{}
	for i, r := range list {
		c.add(stamp.Group{Root: r}, i)
	}
	return Roots{c.sorted()}
}

// Taking returns the places in the list of those that take ref.
func (r Roots) Taking(ref stamp.Ref) []int32 {
	return slices.Compact(slices.Sorted(r.cases.having(ref)))
}
