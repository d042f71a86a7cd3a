package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/table"
)

// A Loader adds a file of records to a store in two passes, so that a bad line
// stops it before anything is written. Call Check, CheckUnchanged and then Write.
type Loader struct {
	file   *os.File
	start  int64       // the offset of the first record
	before os.FileInfo // the file, before it was checked
	given  memgate.Record
	from   ResumePoint

	// What Check learns.
	records, batches int
	makesIDs         bool   // a line has no id
	unit             string // of the lines' places
}

// NewLoader returns a loader of a regular file, from its current offset. Each record
// gets given's label, origin and expiry, and the keys of given's metadata that it lacks.
func NewLoader(file *os.File, given memgate.Record, from ResumePoint) (*Loader, error) {
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	before, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return &Loader{file: file, start: start, before: before, given: given, from: from}, nil
}

// Check reads every line, and puts every batch in a dry run, so it writes nothing.
func (ld *Loader) Check(ctx context.Context, s memgate.TrustAwareStore) error {
	dryRun, _ := table.WithDryRun(ctx)
	lineOf := map[[16]byte]int{} // by a digest of the id
	checkID := func(l line) error {
		ld.unit = l.unit
		if l.ID == "" {
			ld.makesIDs = true
			return ctx.Err()
		}
		sum := sha256.Sum256([]byte(l.ID))
		digest := [16]byte(sum[:16])
		if first, taken := lineOf[digest]; taken {
			return invalid("%v (id %.64q): its id is a duplicate (%v has it too): give each its own", l.place, l.ID, place{l.unit, first})
		}
		lineOf[digest] = l.number
		return ctx.Err()
	}
	err := ld.eachBatch(checkID, func(b *batch) error {
		ld.records += len(b.lines)
		ld.batches++
		_, err := b.put(dryRun, s)
		return err
	})
	if err == nil && ld.records == 0 {
		return invalid("--resume starts at %v, past the last record: give the same file as before", place{ld.unit, ld.from.line})
	}
	return err
}

// CheckUnchanged fails if the file has changed since the loader was made.
func (ld *Loader) CheckUnchanged() error {
	now, err := ld.file.Stat()
	if err != nil {
		return err
	}
	if now.Size() != ld.before.Size() || !now.ModTime().Equal(ld.before.ModTime()) {
		return invalid("the file changed while it was checked, and nothing was written: add it when it is complete")
	}
	return nil
}

// Records returns how many records Check found for Write to store.
func (ld *Loader) Records() int { return ld.records }

// NeedsResumePoint reports whether a Write that is killed could store records twice
// when it is repeated, unless it is given the same [ResumePoint].
func (ld *Loader) NeedsResumePoint() bool { return ld.makesIDs && ld.batches > 1 }

// Result is what [Loader.Write] has done, also when it fails.
type Result struct {
	Stored int
	// Lowered is how many of those rank below the trust that the file gives them.
	Lowered int
	// Authored is how many the file gives an author, which is stored as that of a source.
	Authored int
}

// Write stores the records, and calls stored with the ids of each batch. If it may
// have stored some and not all, the error says how to resume.
func (ld *Loader) Write(ctx context.Context, s memgate.TrustAwareStore, stored func(ids []string)) (Result, error) {
	var result Result
	next := ld.from
	err := ld.eachBatch(func(line) error { return nil }, func(b *batch) error {
		// After a failure the whole batch is due again. A RecordError's Index is no
		// safe place to go on from: one about the embedder comes before any write.
		ids, err := b.put(ctx, s)
		if err != nil {
			return err
		}
		next.line = b.lines[len(b.lines)-1].number + 1
		result.Stored += len(ids)
		stored(ids)
		result.Authored += b.authored()
		lowered, err := b.lowered(ctx, s)
		result.Lowered += lowered
		return err
	})
	if err == nil || result.Stored == 0 && errors.Is(err, memgate.ErrInvalid) {
		return result, err
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// It is not wrapped, since ErrInvalid tells the caller that nothing was written.
	return result, fmt.Errorf("%s\nstored %d of %d records: all before %v, and perhaps some of the next batch\n"+
		"to go on without duplicates, repeat the command on the same input with --resume %v",
		err.Error(), result.Stored, ld.records, place{ld.unit, next.line}, next)
}

// eachBatch calls see with every line as the file gives it, and put with the
// completed lines from the resume point on.
func (ld *Loader) eachBatch(see func(line) error, put func(*batch) error) error {
	contents := io.NewSectionReader(ld.file, ld.start, ld.before.Size()-ld.start)
	b := &batch{}
	err := eachRecord(contents, func(l line) error {
		if err := see(l); err != nil {
			return err
		}
		if l.number < ld.from.line {
			return nil
		}
		b.add(ld.complete(l))
		if !b.isFull() {
			return nil
		}
		full := b
		b = &batch{}
		return put(full)
	})
	if err != nil || len(b.lines) == 0 {
		return err
	}
	return put(b)
}

// complete gives a line an id if it has none, and what the operator gave for every record.
func (ld *Loader) complete(l line) line {
	if l.ID == "" {
		l.ID = ld.from.idFor(l.number, l.Text)
	}
	l.Trust = ld.given.Trust
	l.Expires = cmp.Or(ld.given.Expires, l.Expires)
	l.Origin = cmp.Or(ld.given.Origin, l.Origin)
	if len(ld.given.Metadata) > 0 {
		own := l.Metadata
		l.Metadata = maps.Clone(ld.given.Metadata)
		maps.Copy(l.Metadata, own)
	}
	return l
}
