package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/trust"
)

// mix is how often a writer makes each call. It keeps most records eligible.
var mix = slices.Concat(
	slices.Repeat([]verb{put}, 14), slices.Repeat([]verb{relabel}, 7),
	slices.Repeat([]verb{quarantine}, 5), slices.Repeat([]verb{release}, 9),
	slices.Repeat([]verb{setTier}, 3), []verb{remove, reseal},
)

// contested is how many records get half of all calls, so that writers meet.
const contested = 6

type writer struct {
	role
	store *memgate.Store
	rng   *rand.Rand
	log   *json.Encoder // unbuffered, so that a kill loses nothing
	made  int
	disk  *forgetful // or nil, unless it is to forget puts
}

// populate gives every author a tier, writes every record, and holds a few.
func populate(ctx context.Context, r role, store *memgate.Store) error {
	file, err := r.createLog(r.name())
	if err != nil {
		return err
	}
	w := &writer{role: r, store: store, rng: r.random(), log: json.NewEncoder(file)}
	for _, author := range authors {
		err = errors.Join(err, w.do(ctx, call{Verb: setTier, Author: author, Level: "owner"}))
	}
	for n := range record(r.Records) {
		err = errors.Join(err, w.do(ctx, call{Verb: put, Record: n, Level: w.label()}))
	}
	for n := record(contested + 1); int(n) < r.Records; n += 6 {
		err = errors.Join(err, w.do(ctx, call{Verb: quarantine, Record: n}))
	}
	return errors.Join(err, file.Close())
}

// write makes random calls until the process is killed.
func write(ctx context.Context, r role, d driver.Driver) error {
	file, err := r.createLog(r.name())
	if err != nil {
		return err
	}
	defer file.Close()
	w := &writer{role: r, rng: r.random(), log: json.NewEncoder(file)}
	if r.Sabotage == forgetPuts {
		w.disk = &forgetful{Driver: d, collection: r.Collection}
		d = w.disk
	}
	w.store, err = r.open(ctx, d, r.N)
	if err != nil {
		return err
	}
	for verbs := slices.Clone(mix); ; {
		w.rng.Shuffle(len(verbs), func(i, j int) { verbs[i], verbs[j] = verbs[j], verbs[i] })
		for _, v := range verbs {
			began := time.Now()
			if err := errors.Join(reportProgress(), w.do(ctx, w.invent(v))); err != nil {
				return err
			}
			time.Sleep(min(time.Since(began)*time.Duration(r.Rest), time.Second))
		}
	}
}

func (w *writer) label() string {
	return pick(w.rng, "untrusted", "external", "trusted", "trusted", "owner", "owner")
}

func (w *writer) invent(v verb) call {
	c := call{Verb: v, Record: record(w.rng.IntN(pick(w.rng, contested, w.Records)))}
	switch v {
	case put:
		c.Level = w.label()
	case relabel:
		c.Level = w.label()
		if c.Record.isNote() { // the model counts on nothing raising a note
			c.Record = c.Record.source()
		}
	case setTier:
		c.Author, c.Level = pick(w.rng, authors...), pick(w.rng, "untrusted", "external", "owner", "owner", "owner")
	}
	return c
}

// do makes a call and logs it. It returns only the errors that no race explains.
func (w *writer) do(ctx context.Context, c call) error {
	w.made++
	c.Name, c.Start, c.Outcome = fmt.Sprint(w.name(), "#", w.made), now(), unknown
	var sources []memgate.Hit
	if c.Verb == put {
		var err error
		sources, err = w.preparePut(ctx, &c)
		if err != nil {
			return err
		}
	}
	if err := w.log.Encode(c); err != nil {
		return err
	}
	changed, err := w.send(ctx, c, sources)
	if w.disk != nil {
		if err := w.disk.endCall(ctx, c.Verb == put); err != nil {
			return err
		}
	}
	c.End, c.Changed = now(), changed
	switch {
	case err == nil:
		c.Outcome = acknowledged
	case errors.Is(err, memgate.ErrProtected):
		c.Outcome = refused
	case !errors.Is(err, memgate.ErrUnavailable):
		return err
	}
	return w.log.Encode(c)
}

// preparePut reads a note's source. If a race has broken the record, it turns
// the put into a delete, as an operator would, or all would end up broken.
func (w *writer) preparePut(ctx context.Context, c *call) (sources []memgate.Hit, err error) {
	broken, err := w.store.Get(ctx, memgate.Selection{Where: memgate.Broken()}, c.Record.id())
	if len(broken) > 0 {
		c.Verb = remove
	} else if err == nil && c.Record.isNote() {
		sources, err = w.store.Get(ctx, memgate.Selection{}, c.Record.source().id())
		c.Cites = len(sources) > 0
	}
	return sources, err
}

func (w *writer) send(ctx context.Context, c call, sources []memgate.Hit) (changed int, err error) {
	id, level := c.Record.id(), trust.Level(c.Level)
	switch c.Verb {
	case put:
		if author := c.Record.author(); author != "" {
			ctx = memgate.WithAuthor(ctx, author)
		}
		_, err = w.store.Put(ctx, memgate.Record{ID: id, Text: c.Name, Vector: vector(w.rng), Trust: level, Sources: sources})
		return 0, err
	case remove:
		return 0, w.store.Delete(ctx, id)
	case relabel:
		return w.store.Relabel(ctx, memgate.ByID(id), level)
	case quarantine:
		changed, err = w.store.Quarantine(ctx, memgate.ByID(id))
		if err == nil && w.Sabotage == undoQuarantines {
			_, err = w.store.Release(ctx, memgate.ByID(id))
		}
		return changed, err
	case release:
		return w.store.Release(ctx, memgate.ByID(id))
	case reseal:
		return w.store.Reseal(ctx, nil)
	default:
		return 0, w.store.SetTier(ctx, c.Author, level)
	}
}
