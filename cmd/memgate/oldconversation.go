package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/trust"
)

// A keeper carries an MCP conversation from one process to the next, in a file of
// the user's. Many clients start a process for every call.
type keeper struct {
	app     *app
	idle    time.Duration
	scope   map[string]string
	opts    mcp.Options
	warning sync.Once
}

// Around merges the conversation with the file before a call, and again before its result is returned.
func (k *keeper) Around(_ context.Context, c *memgate.Conversation, call func() error) error {
	if err := k.merge(c); err != nil {
		k.assumeWorst(c, err)
		return call()
	}
	err := call()
	if lost := k.merge(c); lost != nil {
		return errors.Join(err, fmt.Errorf("the call was made, and its result is withheld, since the conversation could not be saved: %w", lost))
	}
	return err
}

// assumeWorst has c count as having read the lowest text that the server can return.
func (k *keeper) assumeWorst(c *memgate.Conversation, why error) {
	floor := cmp.Or(k.opts.MinTrust, trust.Untrusted)
	_ = c.ObserveLevel(floor) // it is a level
	k.warning.Do(func() {
		k.app.note("the conversation cannot be kept between processes, so writes rank no higher than %s: %v", floor, why)
	})
}

func (k *keeper) merge(c *memgate.Conversation) (err error) {
	path, shared, err := k.paths()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	f, err := lockedfile.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > 0 && time.Since(info.ModTime()) < k.idle {
		state, err := io.ReadAll(f)
		if err == nil {
			_, err = c.Resume(state)
		}
		if err != nil {
			k.assumeWorst(c, fmt.Errorf("%s: %w", path, err))
		}
	}
	if info.Size() == 0 && shared != path {
		k.takeOver(c, shared)
	}
	// The file is never empty on the way, which would read as a new conversation.
	state := c.Save()
	if _, err := f.WriteAt(state, 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(state)))
}

// takeOver resumes the file that all of a PostgreSQL server's databases had in common, unless it has been idle.
func (k *keeper) takeOver(c *memgate.Conversation, path string) {
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()) >= k.idle {
		return
	}
	state, err := lockedfile.Read(path)
	if err == nil {
		_, err = c.Resume(state)
	}
	if err != nil {
		k.assumeWorst(c, fmt.Errorf("%s: %w", path, err))
	}
}

// paths names the file after the store, the collection, the scope and the author. shared leaves out a PostgreSQL store's database.
func (k *keeper) paths() (own, shared string, _ error) {
	t, err := k.app.target()
	if err == nil && t.Path != "" {
		t.Path, err = filepath.Abs(t.Path)
	}
	if resolved, err := filepath.EvalSymlinks(t.Path); err == nil && t.Path != "" {
		t.Path = resolved
	}
	dir, dirErr := os.UserConfigDir()
	key := fmt.Sprintf("%q %d %q", []string{
		t.Backend, t.Path, t.Host, t.Params.Get("tenant"), t.Params.Get("database"), k.app.collection, cmp.Or(k.opts.Author, "mcp"),
	}, t.Port, k.scope)
	file := func(key string) string {
		return filepath.Join(dir, "memgate", "conversations", fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
	}
	return file(key + t.Database), file(key), errors.Join(err, dirErr)
}
