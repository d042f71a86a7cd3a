// Package ledger keeps a tamper-evident history of a store's reads and changes,
// in SQLite or PostgreSQL. It tells who was served a record, and takes changes back.
//
//	book, err := ledger.Open(ctx, db, nil)
//	store, err := memgate.Open(ctx, d, "memories", &memgate.Options{Hooks: []memgate.Hook{book.Hook()}})
//
// It holds the text of replaced and deleted records, so it needs the same care as
// the store. It knows nothing of programs that go round memgate, or that lack its hook.
package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Options configures a [Ledger]. Give it the stores' own values.
type Options struct {
	// SealKeys key the chain, so that nobody without them can rewrite it.
	SealKeys [][]byte
	// SealStage says, as for a store, whether entries are keyed yet and whether they must be.
	SealStage memgate.SealStage
	// Schema holds the tables, on PostgreSQL. By default the search path decides.
	Schema string
	// Operator names the person who runs this process, in each of its entries. Nothing verifies it.
	Operator string
	// Logger is told when the ledger cannot be written, and when it can again. It defaults to slog.Default.
	Logger *slog.Logger
}

// Ledger is the history of the stores of one database. It is safe for concurrent
// use, and several processes can share one.
type Ledger struct {
	db            *sql.DB
	sqlite        bool
	schema        string
	operator      string
	keys          stamp.Keyring
	requiresSeals bool

	log     *slog.Logger
	health  health
	queue   *queue
	writing chan struct{} // held while this process extends the chain
	stop    context.CancelFunc
	stopped chan struct{}
}

const (
	formatVersion = 1
	// patience is how long a write waits for another process, and the queue for a write.
	patience = 10 * time.Second
)

// Open returns the ledger in db, which is SQLite or PostgreSQL, and creates its
// tables if they are missing. It never closes db. opts may be nil.
//
// On SQLite it sets busy_timeout and secure_delete on the connections that it uses.
func Open(ctx context.Context, db *sql.DB, opts *Options) (*Ledger, error) {
	o := *cmp.Or(opts, &Options{})
	if db == nil {
		return nil, failed(ctx, "open", backend.Invalid("the database is nil"))
	}
	if slices.ContainsFunc(o.SealKeys, func(key []byte) bool { return len(key) < stamp.MinKeyBytes }) {
		return nil, failed(ctx, "open", backend.Invalid("a seal key needs at least %d bytes", stamp.MinKeyBytes))
	}
	l := &Ledger{db: db, schema: o.Schema, operator: fmt.Sprintf("%.256s", o.Operator), keys: stamp.NewKeyring(o.SealKeys), queue: newQueue(), writing: make(chan struct{}, 1), stopped: make(chan struct{})}
	l.log = cmp.Or(o.Logger, slog.Default())
	l.health.log = l.log
	if o.SealStage == memgate.SealsAccepted {
		l.keys = l.keys.OnlyVerifying()
	}
	l.requiresSeals = l.keys.Current().Keyed() && o.SealStage != memgate.SealsWritten
	if err := l.prepare(ctx); err != nil {
		return nil, failed(ctx, "open", err)
	}
	var background context.Context
	background, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	go l.keepFlushing(background)
	return l, nil
}

// Flush enters the reads, refusals and outcomes that are waiting, as happens anyway within a second.
func (l *Ledger) Flush(ctx context.Context) error {
	return failed(ctx, "write", l.flush(ctx))
}

// Close flushes. A store that has the hook can then neither read nor write, so close the stores first.
func (l *Ledger) Close() error {
	l.queue.close()
	l.stop()
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return l.Flush(ctx)
}

// ErrBroken marks a ledger whose entries are not as they were written. The message names the first.
var ErrBroken = errors.New("the ledger is broken")

// typed gives err a type, as package memgate's errors have.
func typed(ctx context.Context, err error) error {
	if errors.Is(err, ErrBroken) || errors.Is(err, memgate.ErrProtected) {
		return err
	}
	return backend.Typed(ctx, denial(err))
}

// denial marks err if it is PostgreSQL's refusal of the role.
func denial(err error) error {
	var refusal interface{ SQLState() string }
	if errors.As(err, &refusal) && !errors.Is(err, memgate.ErrDenied) && (refusal.SQLState() == "42501" || strings.HasPrefix(refusal.SQLState(), "28")) {
		return fmt.Errorf("%w: check the ledger's password, and that its role may read and write its four tables, or create them: %w", memgate.ErrDenied, err)
	}
	return err
}

func failed(ctx context.Context, verb string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("memgate: %s the ledger: %w", verb, typed(ctx, err))
}
