package main

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/testserver"
)

func TestAShellWithoutTheSealKeysChangesNothing(t *testing.T) {
	c := newCLI(t)
	c.flags = append(c.flags, "--ledger", "sqlite:"+filepath.Join(t.TempDir(), "ledger.db"))
	key := strings.Repeat("ab", 32)
	t.Setenv("MEMGATE_SEAL_KEYS", key)
	c.exits(0, "identity", "set", "dana", "owner")
	c.exits(0, "add", "a", "--id", "a", "--author", "dana")
	must.Succeed(t, os.Unsetenv("MEMGATE_SEAL_KEYS"))
	for _, call := range []string{
		"audit", "delete --broken", "export", "identity set dana owner", "identity set dana owner --collection other", "history a", "rollback --author dana",
	} {
		c.says(2, "MEMGATE_SEAL_KEYS", strings.Fields(call)...)
	}
	c.says(2, "give the seal keys", "ledger", "prune", "--before", "1ms")
	c.says(2, "adopt lost-keys", "settings", "adopt", "seals")
	c.says(1, "seals       no", "settings")
	t.Setenv("MEMGATE_SEAL_KEYS", key)
	c.finds("a=owner", "list")
	c.says(0, "The chain is whole", "ledger", "verify")

	c.flags = c.flags[:2]
	t.Setenv("MEMGATE_SEAL_KEYS", strings.Repeat("cd", 32))
	c.exits(0, "settings", "adopt", "lost-keys")
	c.finds("a=untrusted", "list")
}

func TestAnImportKeepsItsModel(t *testing.T) {
	c, endpoint := newCLI(t), pickyEndpoint(t)
	with := func(model string, args ...string) []string { return slices.Concat(args, endpoint, []string{model}) }
	c.exits(0, with("first", "add", "a")...)
	c.stdin, _ = c.prints(0, "export")
	c.flags = append(c.flags, "--collection", "copy")
	c.says(1, "import with --reembed", with("second", "import", "-")...)
	c.exits(0, "collections", "create", "copy", "--distance", "dot")
	c.says(0, "another distance", "import", "-")
	c.says(2, `"first" in the database`, with("second", "add", "b")...)
	c.says(2, "give each a vector", "add", "b")
	c.says(2, "no such collection", "settings", "adopt", "model", "--collection", "typo")
}

func TestARevocationInTheWrongIdentitiesFails(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "add", "a", "--author", "scout", "--collection", "support", "--identities", "staff")
	revoke := []string{"identity", "set", "scout", "untrusted"}
	c.says(2, `"support" has "staff": set --identities`, revoke...)
	c.says(2, `"staff" in the database`, append(revoke, "--collection", "support")...)
	c.exits(2, "identity", "set", "scout", "external")
	c.exits(0, "add", "a", "--collection", "stray")
	c.says(0, `such as "support"`, revoke...)
	c.exits(0, append(revoke, "--identities", "staff")...)

	c.flags = append(c.flags, "--collection", "support")
	c.exits(2, "settings", "adopt")
	c.exits(0, "settings", "adopt", "identities")
	c.exits(0, revoke...)
	c.says(2, "drop it first", "settings", "remove")
}

func TestTwoStoresThatShareALedgerKeepTheirOwnHistory(t *testing.T) {
	for backend, url := range map[string]func(*testing.T) string{
		"sqlite": func(t *testing.T) string { return testserver.URL(t, "sqlite") },
		"postgres": func(t *testing.T) string {
			return testserver.URL(t, "postgres") + "&schema=" + testserver.Create(t, "SCHEMA")
		},
	} {
		t.Run(backend, func(t *testing.T) {
			book := filepath.Join(t.TempDir(), "ledger.db")
			a, b := &cli{t: t, flags: []string{"--store", url(t), "--ledger", "sqlite:" + book}}, &cli{t: t, flags: []string{"--store", url(t), "--ledger", "sqlite:" + book}}
			a.says(0, "created "+book, "add", "a secret", "--id", "x", "--author", "eve", "--vector", "[1]")
			a.exits(0, "delete", "--id", "x")
			b.exits(0, "add", "other", "--id", "y", "--vector", "[1]")
			for _, call := range []string{"history x", "trace --author eve"} {
				var out strings.Builder
				if run(t.Context(), append(strings.Fields(call), b.flags...), nil, &out, &out); strings.Contains(out.String(), "secret") || strings.Contains(out.String(), "memories  ") {
					t.Errorf("%s printed %s", call, &out)
				}
			}
			b.says(2, "open that one", "undo", "3")
			b.exits(1, "rollback", "--author", "eve")
			b.says(0, "erased from the ledger: 0", "delete", "--id", "x", "--erase")
			b.finds("y=trusted", "list")
			a.says(0, "Restored: 1", "undo", "3")
			a.says(0, "The chain is whole", "ledger", "verify")
		})
	}
}

// The command cannot meet those of package ledger.
func TestNoMessageNamesAGoOption(t *testing.T) {
	goName, checked := regexp.MustCompile(`Options\.\w+|Store\.[A-Z]\w+`), 0
	must.Succeed(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.Contains(" .cache .git conformance examples ledger testdata ", " "+entry.Name()+" ") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || entry.Name() == "words.go" {
			return err
		}
		source, err := os.ReadFile(path) //nolint:gosec // the project's own files
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind == token.STRING && goName.MatchString(text) {
				checked++
				if left := goName.FindString(inFlags(text)); left != "" {
					t.Errorf("%s names %s", path, left)
				}
			}
		}
		return err
	}))
	if checked < 20 {
		t.Errorf("only %d messages were checked", checked)
	}
}
