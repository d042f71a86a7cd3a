package containment

import (
	"cmp"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
)

// A row is a record as it was read, and the version that it holds.
type row struct {
	hit     memgate.Hit
	version *version
}

// revision is the key of the metadata in which an Update leaves its version's name.
// A Put's is the text.
const revision = "revision"

// A mark tells a row's version from all others, without relying on Provenance.Version.
type mark struct {
	name, text string
	time       int64
}

func markOf(hit memgate.Hit) mark {
	name, _ := hit.Metadata[revision].(string)
	return mark{cmp.Or(name, hit.Text), hit.Text, hit.Provenance.Time.UnixMilli()}
}

func stamped(hit memgate.Hit) bool { return !hit.Provenance.Time.IsZero() }

func (w *world) list(s *memgate.Store, where filter.Expr) map[key]memgate.Hit {
	hits := map[key]memgate.Hit{}
	for hit, err := range s.List(w.ctx, memgate.Selection{Where: where}) {
		succeed(err)
		hits[key{hit.Provenance.Collection, shortIDs[hit.ID]}] = hit
	}
	return hits
}

// observe reads every row. That is how the model learns which writes have been stored.
func (w *world) observe() {
	rows := map[key]row{}
	for _, collection := range collections {
		hits := w.list(w.observers[collection], filter.Expr{})
		for _, k := range keys {
			if hit, found := hits[k]; found {
				rows[k] = row{hit, w.identify(k, hit)}
			}
		}
	}
	w.rows = rows
}

// identify returns the version that hit holds, and adds it to the model if it is new.
func (w *world) identify(k key, hit memgate.Hit) *version {
	m := markOf(hit)
	old, existed := w.rows[k]
	switch {
	case existed && markOf(old.hit) == m:
		return old.version
	case !stamped(hit):
		// With no time of its own, it counts as written now even if an undo has brought it back.
		return w.unstamped(k, m.name)
	case w.known[m] == nil:
		w.known[m] = w.firstSight(k, hit)
	}
	return w.known[m]
}

// firstSight returns the version of a stamped row that has not been seen before.
func (w *world) firstSight(k key, hit memgate.Hit) *version {
	m := markOf(hit)
	old := w.rows[k]
	broken := !w.exact && w.isBroken(k)
	if old.version != nil && !stamped(old.hit) && old.version.name == m.name && !broken {
		return old.version // Relabel or Endorse has stamped it
	}
	v := w.drafts[m.name]
	if v == nil && w.exact {
		failf("only a write makes a version", "%s holds %+v", k, m)
	}
	if v == nil || broken {
		// A race has mixed two writes, and nothing is certain of the result.
		return w.add(&version{key: k, name: m.name, life: &life{}, raced: true})
	}
	delete(w.drafts, m.name)
	if v.raced && m.name != m.text {
		w.findUpdated(v, m.text)
	}
	v.id = hit.Provenance.Version
	v.author = hit.Provenance.Author
	v.endorsed = hit.Provenance.Reason == memgate.ReasonEndorsed || v.updated != nil && v.updated.endorsed
	w.checkNewVersion(v)
	return w.add(v)
}

// findUpdated links an Update that raced with another write to the version whose text it has kept.
func (w *world) findUpdated(v *version, text string) {
	old := w.rows[v.key]
	if v.born == w.now && old.version != nil && old.hit.Text == text {
		v.from = append(v.from, old.version)
	} else if rival := w.drafts[text]; rival != nil {
		v.from = append(v.from, rival)
	}
}

func (w *world) isBroken(k key) bool {
	_, broken := w.list(w.observers[k.collection], memgate.Broken())[k]
	return broken
}

// keysIn returns the keys of a collection.
func keysIn(collection string) []key {
	return slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return k.collection != collection })
}
