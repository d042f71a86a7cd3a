// Package memshop keeps the demo's store and ledger in memory.
package memshop

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"io"
	"slices"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/demo"
	"github.com/memgate/memgate/ledger"
	"github.com/memgate/memgate/sqlite"
)

// Shop is the demo, as the attack has left it.
type Shop struct {
	Store  *memgate.Store
	Ledger *ledger.Ledger
	opened []io.Closer
}

// Open returns a new shop, whose later entries name operator.
func Open(ctx context.Context, operator string) (*Shop, error) {
	s := &Shop{}
	if err := s.fill(ctx, operator); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Shop) fill(ctx context.Context, operator string) error {
	db, err := sql.Open("sqlite", "file:/"+rand.Text()+"?vfs=memdb")
	if err != nil {
		return err
	}
	s.opened = append(s.opened, db)
	db.SetMaxOpenConns(2)
	pinned, err := db.Conn(ctx) // the database lasts only while it has a connection
	if err != nil {
		return err
	}
	s.opened = append(s.opened, pinned)
	rows := sqlite.New(":memory:")
	open := func(operator string) (err error) {
		s.Ledger, err = ledger.Open(ctx, db, &ledger.Options{Operator: operator})
		if err != nil {
			return err
		}
		s.opened = append(s.opened, s.Ledger)
		s.Store, err = memgate.Open(ctx, rows, demo.Collection, &memgate.Options{Hooks: []memgate.Hook{s.Ledger.Hook()}})
		if err == nil {
			s.opened = append(s.opened, s.Store)
		}
		return err
	}
	if err := open(""); err != nil {
		return err
	}
	if err := errors.Join(demo.Fill(ctx, s.Store), s.Ledger.Close()); err != nil {
		return err
	}
	return open(operator)
}

// Close ends the shop.
func (s *Shop) Close() (err error) {
	for _, c := range slices.Backward(s.opened) {
		err = errors.Join(err, c.Close())
	}
	return err
}
