package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/trust"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRecords = 1000
	batchBytes   = 4 << 20
)

// A fileAdd is one run of add --file, which checks the file and then writes it.
type fileAdd struct {
	app   *app
	given memgate.Record // the label, the origin and the metadata
	from  resumePoint

	// What the check learns.
	total, puts int // records and batches
	idless      bool
	unit        string // of the entries' places
}

type batch struct {
	records []memgate.Record
	lines   []line
}

func (f *fileAdd) run(ctx context.Context, open opener, file *os.File) error {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	before, err := file.Stat()
	if err != nil {
		return err
	}
	contents := func() io.Reader { return io.NewSectionReader(file, start, before.Size()-start) }

	// Each pass has its own store, since a store remembers what it believes it wrote.
	err = open(sampling, func(s *memgate.Store) error { return f.check(ctx, s, contents()) })
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w (nothing was written)", err)
	}
	if after, err := file.Stat(); err != nil || after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime()) {
		return cmp.Or(err, wrong("the file changed while it was checked, and nothing was written: add it when it is complete"))
	}
	return open(nil, func(s *memgate.Store) error { return f.write(ctx, s, contents()) })
}

// batches calls put with the records from the resume point on. It calls see,
// unless that is nil, with every line as the file gives it.
func (f *fileAdd) batches(r io.Reader, see func(line) error, put func(batch) error) error {
	var b batch
	size := 0
	err := eachEntry(r, []string{"text"}, func(e entry) error {
		l, err := parseLine(e)
		if err == nil && see != nil {
			err = see(l)
		}
		if err != nil || l.number < f.from.line {
			return err
		}
		if l.ID == "" {
			l.ID = f.from.idFor(l.number, l.Text)
		}
		l.Trust, l.Origin = f.given.Trust, cmp.Or(f.given.Origin, l.Origin)
		if len(f.given.Metadata) > 0 {
			own := l.Metadata
			l.Metadata = maps.Clone(f.given.Metadata)
			maps.Copy(l.Metadata, own)
		}
		b.records, b.lines = append(b.records, l.Record), append(b.lines, l)
		if size += l.bytes; len(b.records) < batchRecords && size < batchBytes {
			return nil
		}
		full := b
		b, size = batch{}, 0
		return put(full)
	})
	if err != nil || len(b.records) == 0 {
		return err
	}
	return put(b)
}

// check runs every batch through Put with the writes held back.
func (f *fileAdd) check(ctx context.Context, s *memgate.Store, r io.Reader) error {
	f.app.dryRun = true
	defer func() { f.app.dryRun = false }()
	lineOf := map[[16]byte]int{} // by a digest of the id
	err := f.batches(r, func(l line) error {
		if f.unit = l.unit; l.ID == "" {
			f.idless = true
			return ctx.Err()
		}
		sum := sha256.Sum256([]byte(l.ID))
		digest := [16]byte(sum[:16])
		if first, taken := lineOf[digest]; taken {
			return wrong("%v (id %.64q): its id is a duplicate (%v has it too): give each its own", l.place, l.ID, place{l.unit, first})
		}
		lineOf[digest] = l.number
		return ctx.Err()
	}, func(b batch) error {
		f.total, f.puts = f.total+len(b.records), f.puts+1
		_, err := s.Put(ctx, b.records...)
		return b.byLine(err)
	})
	if err == nil && f.total == 0 {
		return wrong("--resume starts at %v, past the last record: give the same file as before", place{f.unit, f.from.line})
	}
	return err
}

func (f *fileAdd) write(ctx context.Context, s *memgate.Store, r io.Reader) error {
	a := f.app
	// A reader of the ids that leaves early, such as head, must not stop the writing.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	if f.idless && f.puts > 1 {
		fmt.Fprintf(a.err, "memgate: adding %d records; if this process is killed, repeat the command with --resume %v\n", f.total, f.from)
	}
	if f.total > 100 && !isTerminal(a.out) { // there the ids show the progress
		a.startProgress("adding", f.total)
		defer a.endProgress()
	}
	next, stored, lowered := f.from, 0, 0
	defer func() {
		if lowered > 0 {
			a.note("the trust that the file gives was lowered for %d of its records, since a file cannot raise trust: give --trust, or move records with export and import", lowered)
		}
	}()
	var printErr error
	err := f.batches(r, nil, func(b batch) error {
		// After a failure the whole batch is due again. A RecordError's Index is no
		// safe place to go on from: one about the embedder comes before any write.
		ids, err := s.Put(ctx, b.records...)
		if err != nil {
			return b.byLine(err)
		}
		next.line, stored = b.lines[len(b.lines)-1].number+1, stored+len(ids)
		if printErr == nil {
			printErr = a.printNames("id", ids)
		}
		n, err := b.lowered(ctx, s)
		lowered += n
		return err
	})
	switch {
	case err == nil && printErr != nil:
		return fmt.Errorf("all %d records were stored, but their ids could not be printed: %w", stored, printErr)
	case err == nil || stored == 0 && errors.Is(err, memgate.ErrInvalid):
		return err
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	// It is not wrapped, since the exit status of bad input means that nothing was written.
	return fmt.Errorf("%s\nstored %d of %d records: all before %v, and perhaps some of the next batch\n"+
		"to go on without duplicates, repeat the command on the same input with --resume %v", err.Error(), stored, f.total, place{f.unit, next.line}, next)
}

// lowered counts the stored records that rank below the trust that their lines give.
func (b batch) lowered(ctx context.Context, s *memgate.Store) (n int, _ error) {
	claimed := map[string]trust.Level{}
	for _, l := range b.lines {
		if l.claimed != "" {
			claimed[l.ID] = l.claimed
		}
	}
	hits, err := s.Get(ctx, memgate.Selection{}, slices.Collect(maps.Keys(claimed))...)
	for _, h := range hits {
		if !h.Trust.AtLeast(claimed[h.ID]) {
			n++
		}
	}
	return n, err
}

// byLine names the line of the record that err is about, if it is about one.
func (b batch) byLine(err error) error {
	bad, ok := errors.AsType[*memgate.RecordError](err)
	switch {
	case !ok || bad.Index >= len(b.lines):
		return err
	case errors.Is(err, memgate.ErrProtected): // its message lists every refused id of the batch
		return fmt.Errorf("%v: %w", b.lines[bad.Index].place, err)
	}
	return fmt.Errorf("%v (id %.64q): %w", b.lines[bad.Index].place, bad.ID, bad.Err)
}

// sampling wraps the embedder for the check, which needs only its dimension.
func sampling(opts *memgate.Options) {
	if opts.Embedder != nil {
		opts.Embedder = sampler{opts.Embedder, new([]float32)}
	}
}

// A sampler embeds one text, and gives its vector to every other.
type sampler struct {
	memgate.Embedder
	sample *[]float32
}

func (s sampler) EmbedDocuments(ctx context.Context, texts []string) ([][]float32, error) {
	if *s.sample == nil {
		vectors, err := s.Embedder.EmbedDocuments(ctx, texts[:1])
		if err != nil || len(vectors) != 1 {
			return vectors, err
		}
		*s.sample = vectors[0]
	}
	return slices.Repeat([][]float32{*s.sample}, len(texts)), nil
}
