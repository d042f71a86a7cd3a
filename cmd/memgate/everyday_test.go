package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATypoInContainmentFails(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "add", "a note", "--author", "one")
	typo := filepath.Join(t.TempDir(), "tyop.db")
	for _, call := range [][]string{
		{"relabel", "owner", "--legacy"}, {"endorse", "owner", "--broken"}, {"quarantine", "--author", "one"}, {"release", "--quarantined"},
		{"delete", "--author", "one"}, {"reseal"}, {"export"},
	} {
		c.says(2, "the store is missing or empty", append(call, "--store", "sqlite:"+typo)...)
		c.says(2, `no collection "memorise": the store has ["memories"]`, append(call, "--collection", "memorise")...)
	}
	for _, read := range [][]string{{"list"}, {"count"}, {"search", "a"}, {"audit"}} {
		if _, stderr := c.prints(0, append(read, "--store", "sqlite:"+typo)...); !strings.Contains(stderr, "no collection") {
			t.Errorf("%s warned %q", read, stderr)
		}
	}
	if _, err := os.Stat(typo); err == nil {
		t.Error("the file was created")
	}
	if stdout, stderr := c.prints(0, "quarantine", "--author", "eno"); stdout != "Quarantined: 0\n" || !strings.Contains(stderr, "no record matches") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	c.says(0, `no record matches --author "owt"`, "quarantine", "--author", "one", "--author", "owt")
}

func TestSelectors(t *testing.T) {
	c := newCLI(t)
	for i, author := range []string{"one", "two", "three"} {
		c.exits(0, "add", "note", "--id", author, "--author", author, "--origin", author, "--metadata", `{"n": `+"123"[i:i+1]+`}`)
	}
	const firstTwo = "one=unclassified two=unclassified"
	for _, selectors := range [][]string{
		{"--author", "one", "--author", "two"}, {"--origin", "one", "--origin", "two"}, {"--where", `{"n": 1}`, "--where", `{"n": 2}`},
		{"--where", `{"n": {"$lt": 3}}`, "--until", "2100-01-01"},
	} {
		c.finds(firstTwo, append([]string{"list"}, selectors...)...)
		c.finds(firstTwo, append([]string{"search", "note"}, selectors...)...)
		c.says(0, `{"count":2}`, append([]string{"count", "--json"}, selectors...)...)
	}
	c.finds("", "list", "--until", "1h")
	c.finds("", "list", "--author", "one", "--origin", "two")
	c.says(0, "memgate version", "--version")
}

func TestADryRunAndAReleaseShowTheirReach(t *testing.T) {
	c := newCLI(t)
	c.exits(0, "add", "the page", "--id", "page")
	c.exits(0, "add", "the memo", "--id", "memo")
	a := serve(t, c)
	a.call("add_summary", `{"text":"digest","sourceIds":["page","memo"]}`)

	for _, want := range []string{"would have quarantined: 2", "Reached through lineage: 1", "the page"} {
		c.says(0, want, "quarantine", "--id", "page", "--dry-run")
	}
	c.says(0, `"matched":1,"through_lineage":1,"sample":[{"id":"page"`, "quarantine", "--id", "page", "--dry-run", "--json")
	c.exits(0, "quarantine", "--id", "page", "--id", "memo")
	c.says(0, "Still held: 2", "release", "--id", "page")
	c.says(0, `"holds":["memo"]`, "release", "--author", "mcp", "--json")
	for _, want := range []string{`"time":"20`, `"label":"trusted"`, `{"collection":"memories","id":"page"}`, `"holds":["memo"]`} {
		c.says(0, want, "list", "--author", "mcp", "--json")
	}
	c.says(0, "if it is a typo, release it", "quarantine", "--id", "mmeo")
	c.says(0, "if it is a typo, release it", "quarantine", "--id", "memo", "--id", "paeg")
	c.says(0, "ends even if no record has it", "release", "--id", "mmeo")
	c.says(2, "it is empty", "quarantine", "--id", "")
}

func TestExportAndImport(t *testing.T) {
	c := newCLI(t)
	other := newCLI(t)
	c.exits(0, "identity", "set", "ann", "owner")
	c.exits(0, "add", "a rule", "--id", "rule", "--author", "ann", "--metadata", `{"hash": 12345678901234567891}`)
	export, _ := c.prints(0, "export")

	other.stdin = export[:len(export)-20]
	other.says(1, "cut short", "import", "-", "--tiers")
	other.stdin = export
	other.says(0, "Imported: 0\nAlready here: 1\nRefused: 0\nTiers set: 0", "import", "-", "--tiers")
	other.finds("rule=owner", "list", "--where", `{"hash": 12345678901234567891}`)
	other.finds("", "list", "--where", `{"hash": 12345678901234567892}`)
	other.says(0, "12345678901234567891", "get", "rule", "--json")

	other.stdin, _ = c.prints(0, "list", "--json")
	other.says(0, "lowered for 1 of its records", "add", "--file", "-", "--collection", "copy")
	other.says(2, "memgate add --file", "import", "-")
}

func TestATildeIsTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("MEMGATE_SEAL_KEYS_FILE", "~/keys")
	for name, text := range map[string]string{"keys": strings.Repeat("ab", 32), "notes": `{"id": "a", "text": "a"}`} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := &cli{t: t}
	c.exits(0, "add", "--file=~/notes", "--store", "sqlite:~/memory.db")
	c.finds("a=trusted", "list", "--store", "sqlite:"+filepath.Join(home, "memory.db"))
}

func TestAFilesRecordsGetTheMetadataThatTheyLack(t *testing.T) {
	c := newCLI(t)
	c.stdin = "id,text,Year\na,one,2026\n7,café,\n"
	c.exits(0, "add", "--file", "-", "--metadata", `{"Year": "none"}`)
	c.finds("a=trusted", "list", "--where", `{"Year": "2026"}`)
	c.says(0, `"text":"café","trust":"trusted","origin":"","author":"","score":0,"metadata":{"Year":"none"}`, "get", "7", "--json")
}
