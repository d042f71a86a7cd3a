package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/contrib/mcp"
	"github.com/memgate/memgate/trust"
)

// takeOverFile adds to c the conversation that an earlier memgate mcp kept in a file, unless that has been idle.
func (a *app) takeOverFile(c *memgate.Conversation, opts mcp.Options, scope map[string]string, idle time.Duration) error {
	own, shared, err := a.conversationFiles(opts.Author, scope)
	if err != nil {
		return nil //nolint:nilerr // with no folder for such files, there is none
	}
	for _, path := range []string{own, shared} {
		info, err := os.Stat(path)
		if err != nil || info.Size() == 0 {
			continue
		}
		if time.Since(info.ModTime()) < idle {
			if err := a.resumeFile(c, path, cmp.Or(opts.MinTrust, trust.Untrusted)); err != nil {
				return err
			}
		}
		if path == own { // the shared one is other databases' too
			_ = os.Remove(path) // if it stays, it is only taken over again
		}
		break
	}
	return nil
}

// resumeFile has c count as having read text at the server's floor, if the file cannot be read.
func (a *app) resumeFile(c *memgate.Conversation, path string, floor trust.Level) error {
	state, err := lockedfile.Read(path)
	if err == nil {
		_, err = c.Resume(state)
	}
	if err == nil || errors.Is(err, memgate.ErrUnavailable) {
		return err
	}
	a.note("the last conversation cannot be read from %s, so writes rank no higher than %s: %v", path, floor, err)
	return c.ObserveLevel(floor)
}

// conversationFiles names the file after the store, the collection, the scope and the author. shared leaves out a PostgreSQL store's database.
func (a *app) conversationFiles(author string, scope map[string]string) (own, shared string, _ error) {
	t, err := a.target()
	if err == nil && t.Path != "" {
		t.Path, err = filepath.Abs(t.Path)
	}
	if resolved, err := filepath.EvalSymlinks(t.Path); err == nil && t.Path != "" {
		t.Path = resolved
	}
	dir, dirErr := os.UserConfigDir()
	key := fmt.Sprintf("%q %d %q", []string{
		t.Backend, t.Path, t.Host, t.Params.Get("tenant"), t.Params.Get("database"), a.collection, author,
	}, t.Port, scope)
	file := func(key string) string {
		return filepath.Join(dir, "memgate", "conversations", fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
	}
	return file(key + t.Database), file(key), errors.Join(err, dirErr)
}
