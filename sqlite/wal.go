package sqlite

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/memgate/memgate/internal/backend"
)

const (
	// maxFrames is the length, in pages, past which a write starts the log again: 8 MiB.
	maxFrames = 2048
	// logPatience is how long a write waits for the readers that are using the log.
	logPatience = 5 * time.Second
	// logOptions leave checkpoints to writeAheadLog, and shrink the file to 16 MiB after a large write.
	logOptions = "&_pragma=wal_autocheckpoint(0)&_pragma=journal_size_limit(16777216)"
)

// writeAheadLog looks after SQLite's -wal file. SQLite starts it again only at
// a moment when no reader is using it, and overlapping readers leave none. So
// the writer pauses until the reads that began before its commit have ended.
// Later reads are never held up.
type writeAheadLog struct {
	writer *sql.DB

	mu      sync.Mutex
	sweeper sweeper
	written bool // by this process
	// stalledAt is the length at which a reader last outlasted the wait. The log
	// grows by maxFrames before the next wait, or that reader would stall every write.
	stalledAt int64
	// holdsDeleted says that the files still hold deleted rows.
	holdsDeleted bool
}

// afterWrite starts the log again if it is too long, and empties it if the write
// deleted rows. The write has committed, so a failure is left for the next one.
func (l *writeAheadLog) afterWrite(ctx context.Context, deleted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written = true
	l.holdsDeleted = l.holdsDeleted || deleted
	frames, _, err := l.pragma(ctx, "NOOP")
	if err != nil {
		return
	}
	if frames < l.stalledAt { // it has been started again since
		l.stalledAt = 0
	}
	switch {
	case deleted || frames > l.stalledAt+maxFrames:
		l.stalledAt = 0
		restarted := l.checkpoint(ctx, frames, logPatience)
		if !restarted && ctx.Err() == nil {
			l.stalledAt = frames
		}
	case l.holdsDeleted:
		l.checkpoint(ctx, frames, 0)
	}
}

// checkpoint copies the log into the database, and reports whether the next write can start it again.
func (l *writeAheadLog) checkpoint(ctx context.Context, frames int64, patience time.Duration) bool {
	swept := l.sweeper.sweep(ctx, l.writer, frames) == nil
	mode := "RESTART" // keeps the file's blocks, which makes later commits faster
	if l.holdsDeleted {
		mode = "TRUNCATE"
	}
	var busy bool
	err := backend.Retry(ctx, backend.Polling(patience), func() (_ bool, err error) {
		_, busy, err = l.pragma(ctx, mode)
		return busy, err
	})
	done := err == nil && !busy
	l.holdsDeleted = l.holdsDeleted && (!done || !swept)
	return done
}

// pragma runs a checkpoint in the given mode, and returns the length of the log.
func (l *writeAheadLog) pragma(ctx context.Context, mode string) (frames int64, busy bool, err error) {
	var copied int64
	err = l.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(`+mode+`)`).Scan(&busy, &frames, &copied)
	return frames, busy, err
}

// close sweeps the log, which SQLite removes with its last connection, and makes
// a last try at erasing deleted rows. A process that has only read changes nothing.
func (l *writeAheadLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.written {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), logPatience)
	defer cancel()
	// Every write has committed, so a failure here does not fail Close.
	frames, _, err := l.pragma(ctx, "NOOP")
	if err != nil {
		return
	}
	if l.holdsDeleted {
		l.checkpoint(ctx, frames, 0)
		return
	}
	_ = l.sweeper.sweep(ctx, l.writer, frames)
}
