package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/memgate/memgate"
)

// Check returns an error if the ledger cannot be reached, or its latest write has failed.
// It is for a probe of readiness.
func (l *Ledger) Check(ctx context.Context) error {
	err := l.health.failure()
	if err == nil {
		err = l.connect(ctx, func(conn *sql.Conn) error {
			return conn.QueryRowContext(ctx, l.sql(`SELECT n FROM memgate_ledger_head`)).Scan(new(int64))
		})
	}
	return failed(ctx, "check", err)
}

// health is how the latest write ended. It logs each change of that.
type health struct {
	log *slog.Logger

	mu  sync.Mutex
	err error
	at  time.Time
}

// failureLasts is how long a failure counts if no other write is tried. A process
// that is not ready gets no requests, and would otherwise never find that it has mended.
const failureLasts = 2 * patience

func (h *health) note(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case err != nil && h.err == nil:
		h.log.Error("memgate: the ledger cannot be written, so changes fail, and reads soon will: start its database, or make room with memgate ledger prune",
			"cause", err.Error())
	case err == nil && h.err != nil:
		h.log.Info("memgate: the ledger can be written again")
	}
	h.err, h.at = err, time.Now()
}

func (h *health) failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.err == nil || time.Since(h.at) > failureLasts {
		return nil
	}
	return fmt.Errorf("%w: the ledger cannot be written: %w", memgate.ErrUnavailable, denial(h.err))
}
