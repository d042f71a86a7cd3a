package sqlite

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// From SQLite's file format, https://www.sqlite.org/fileformat2.html.
const (
	logHeader   = 32 // bytes; has the page size at 8, and at 16 the salts, which change when the log starts again
	frameHeader = 24 // bytes; starts with the page's number
	leafHeader  = 8  // bytes; has the number of cells at 3, and where they start at 5
	indexLeaf   = 0x0a
	tableLeaf   = 0x0d
	// Overflow and freelist pages start with a page's number. In a file of
	// fewer pages than this, its first byte cannot be taken for a leaf's.
	maxSweptPages = indexLeaf << 24
)

// sweeper clears what secure_delete misses. When SQLite rebuilds a page to
// balance a tree, copies of the rows that moved stay in the page's unused
// middle, where deleting those rows never reaches. Every changed page passes
// through the log, so looking there costs in proportion to what was written.
type sweeper struct {
	path   string // of the log
	salts  uint64
	frames int64 // how many of the log with those salts have been swept
}

// sweep zeroes the unused middle of the pages in the log's first frames.
func (s *sweeper) sweep(ctx context.Context, writer *sql.DB, frames int64) error {
	pages, err := s.pagesWithResidue(frames)
	if err == nil && len(pages) > 0 {
		err = retryWhileBusy(ctx, func() error { return clearUnused(ctx, writer, pages) })
	}
	if err == nil {
		s.frames = frames
	}
	return err
}

// pagesWithResidue returns the pages that have a frame with something in its unused middle.
func (s *sweeper) pagesWithResidue(frames int64) (pages []uint32, err error) {
	if frames <= 0 {
		return nil, nil
	}
	f, err := os.Open(s.path) // SQLite has no lock on this file for Close to drop
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var header [logHeader]byte
	if _, err := f.ReadAt(header[:], 0); err != nil {
		return nil, err
	}
	if salts := binary.BigEndian.Uint64(header[16:]); salts != s.salts {
		s.salts, s.frames = salts, 0
	}
	frame := make([]byte, frameHeader+min(binary.BigEndian.Uint32(header[8:]), 1<<16))
	for i := s.frames; i < frames; i++ {
		_, err := f.ReadAt(frame, logHeader+i*int64(len(frame)))
		if errors.Is(err, io.EOF) {
			break // another process has swept the log and emptied it
		}
		if err != nil {
			return nil, err
		}
		if residue(frame[frameHeader:]) != nil {
			pages = append(pages, binary.BigEndian.Uint32(frame))
		}
	}
	slices.Sort(pages)
	return slices.Compact(pages), nil
}

// clearUnused reads each page again under the write lock, so it never relies on the log.
func clearUnused(ctx context.Context, writer *sql.DB, pages []uint32) error {
	tx, err := writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var count uint32
	err = tx.QueryRowContext(ctx, `PRAGMA page_count`).Scan(&count)
	if err != nil || count >= maxSweptPages {
		return err
	}
	for _, number := range pages {
		if number > count {
			break
		}
		var page []byte
		if err := tx.QueryRowContext(ctx, `SELECT data FROM sqlite_dbpage WHERE pgno = ?`, number).Scan(&page); err != nil {
			return err
		}
		if unused := residue(page); unused != nil {
			clear(unused)
			if _, err := tx.ExecContext(ctx, `UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, number); err != nil {
				return err
			}
		}
	}
	return tx.Commit()
}

// residue returns the bytes between a leaf's cell pointers and its cells, or
// nil if they are all zero or the page is no leaf. Page 1, which holds only the
// schema, starts with the file's header and so is passed over.
func residue(page []byte) []byte {
	if len(page) < leafHeader || page[0] != tableLeaf && page[0] != indexLeaf {
		return nil
	}
	cells := int(binary.BigEndian.Uint16(page[3:]))
	start := leafHeader + 2*cells
	end := int(binary.BigEndian.Uint16(page[5:]))
	if end == 0 {
		end = 1 << 16
	}
	if start > end || end > len(page) || !slices.ContainsFunc(page[start:end], func(b byte) bool { return b != 0 }) {
		return nil
	}
	return page[start:end]
}
