package containment

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/trust"
)

// An archive is an export of one collection, and what the model knew then.
type archive struct {
	data []byte
	step int
	// ancestry has the records' versions, and all that they were made from.
	ancestry []*version
	held     map[string]bool // by the version's name
	// carries has each quarantine that the export must bring as open, and each that it may as doubtful.
	carries map[*quarantine]state
}

func (w *world) export(c *call) {
	w.notef("p%d Export %s", c.process, c.collection)
	s := w.storeFor(c)
	var data bytes.Buffer
	must(s.Export(w.ctx, &data, filter.Expr{}))

	a := &archive{data: data.Bytes(), step: w.now, held: map[string]bool{}, carries: map[*quarantine]state{}}
	for _, q := range w.quarantines {
		a.carries[q] = min(q.state, doubtful)
	}
	for k, r := range w.rows {
		if k.collection != c.collection {
			continue
		}
		a.ancestry = append(a.ancestry, r.version.ancestry(certainLinks)...)
		for _, q := range w.quarantines {
			if w.mustHold([]*quarantine{q}, r.version) {
				a.carries[q] = open
				a.held[r.version.name] = true
			}
		}
	}
	w.exports[c.collection] = append(w.exports[c.collection], a)
}

func (w *world) load(c *call) {
	a, ok := latest(w.exports[c.collection], c.back)
	if !ok {
		return
	}
	s := w.storeFor(c)
	c.run = func() error {
		result, err := s.Import(w.ctx, bytes.NewReader(a.data), nil)
		c.text = fmt.Sprintf("Import into %s the export of step %d: %+v", c.collection, a.step, result)
		if errors.Is(err, memgate.ErrIncomplete) && !errors.Is(err, memgate.ErrUnavailable) {
			return nil // it may refuse a record that would rank higher here
		}
		return err
	}
	c.learn = func(before map[key]row) {
		for _, q := range w.quarantines {
			carried := a.carries[q]
			if c.err != nil {
				carried = min(carried, doubtful)
			}
			if carried != ended && q.state != open {
				w.set(c, q, carried)
			}
		}
		for _, v := range a.ancestry {
			v.uncertain = v.uncertain && c.err != nil
		}
		for k, r := range w.rows {
			arrivedHeld := c.rival == nil && before[k].version == nil && a.held[r.version.name]
			if arrivedHeld && r.hit.Trust != trust.Untrusted {
				failf("a record that was exported in quarantine arrives untrusted, even if the Import is killed", "%s", r)
			}
		}
		w.countRestored(c, before)
	}
}

func (w *world) move(*call) {
	w.notef("%s", move)
	succeed(w.db.close(w.ctx))
	w.forget()
	w.connect()
	w.reached["a move"]++
}
