package ledger

import (
	"context"
	"time"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
)

// Version is a record as one change left it.
type Version struct {
	// Entry is that change. It is 0, and the next four are empty, for a version that
	// was there before the ledger, or that a program with no ledger wrote.
	Entry  int64     `json:"entry"`
	Time   time.Time `json:"time,omitzero"`
	Call   string    `json:"call,omitempty"`
	Caller string    `json:"caller,omitempty"`
	// Operator is the entry's.
	Operator string `json:"operator,omitempty"`
	State
	Deleted bool   `json:"deleted,omitempty"`
	Text    string `json:"text"`
	// Erased says that the text is not known: it was erased, or replaced by a program with no ledger.
	Erased bool `json:"erased,omitempty"`
}

// History returns the versions of a record, oldest first. The last is the one that store has now.
func (l *Ledger) History(ctx context.Context, store *memgate.Store, id string) (versions []Version, _ error) {
	err := l.with(ctx, store, "history", func(ctx context.Context, t target) (err error) {
		versions, err = l.history(ctx, t, id)
		return err
	})
	return versions, err
}

func (l *Ledger) history(ctx context.Context, t target, id string) (versions []Version, _ error) {
	key := recordKey(id)
	keys := []admin.Key{key}
	all, current, err := l.newStepIndex(t, keys).take(ctx, keys)
	if err != nil {
		return nil, err
	}
	// found gives the latest version the text that it was then found with.
	found := func(s State, text string, known bool) {
		if n := len(versions); n == 0 && s.Digest != "" || n > 0 && versions[n-1].Digest != s.Digest {
			versions = append(versions, Version{State: s, Deleted: s.Digest == ""})
		}
		if n := len(versions); n > 0 && s.Digest != "" {
			versions[n-1].Text, versions[n-1].Erased = text, !known
		}
	}
	for _, s := range all[key] {
		text, known, err := l.textBefore(ctx, t, s)
		if err != nil {
			return nil, err
		}
		found(s.Before, text, known)
		e := s.entry
		versions = append(versions, Version{Entry: e.Number, Time: e.Time, Call: e.Call, Caller: e.Author, Operator: e.Operator, State: s.State, Deleted: s.Digest == "", Erased: s.Digest != ""})
	}
	now := current[key]
	found(State{Trust: now.Trust, Digest: now.Digest, Version: string(now.Version), Author: now.Author}, now.Text, true)
	return versions, nil
}

func (l *Ledger) textBefore(ctx context.Context, t target, s *step) (text string, known bool, _ error) {
	rows, err := l.oldRows(ctx, map[place]string{s.at: s.rowHash})
	if err != nil || rows[s.at] == nil {
		return "", false, err
	}
	text, err = t.Text(rows[s.at])
	return text, true, err
}
