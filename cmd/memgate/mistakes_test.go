package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
)

func TestAMistypedRevocationDoesNotLookLikeSuccess(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("MEMGATE_STORE", "")
	c := &cli{t: t}
	c.says(2, "check --store", "identity", "set", "scout", "untrusted")
	if _, err := os.Stat("memgate.db"); err == nil {
		t.Error("the refusal has made a file")
	}
	whole, err := filepath.Abs("memgate.db")
	must.Succeed(t, err)
	c.says(0, "created "+whole, "add", "a tip", "--author", "scout")
	c.says(0, `"scuot" had no tier, and has no record`, "identity", "set", "scuot", "untrusted")
	if _, warned := c.prints(0, "identity", "set", "scout", "untrusted"); warned != "" {
		t.Errorf("revoking an author printed %q", warned)
	}
	c.says(0, "1 of the records still rank below owner", "relabel", "owner", "--author", "scout")
}

func TestCommandsNameTheCollectionsThatTheyLeaveOut(t *testing.T) {
	c := newCLI(t)
	c.flags = append(c.flags, "--ledger", "sqlite:"+filepath.Join(t.TempDir(), "ledger.db"))
	c.exits(0, "add", "tea", "--id", "a")
	c.exits(0, "add", "printer", "--id", "b", "--author", "scout", "--collection", "office")
	c.says(1, "check --author, --collection", "rollback", "--author", "scout")

	t.Setenv("MEMGATE_COLLECTION", "office")
	export, said := c.prints(0, "export")
	if !strings.Contains(said, `also has ["memories"]`) {
		t.Errorf("export printed %q", said)
	}
	c.says(0, "Removed: 1", "rollback", "--author", "scout")
	other := newCLI(t)
	other.stdin = export
	other.says(0, `of the collection "office", and went into "memories"`, "import", "-", "--collection", "memories")
}

func TestFilesAsOtherProgramsSaveThem(t *testing.T) {
	for name, file := range map[string]string{
		"pandas":             ",id,text\n0,a,Tea is at four.\n",
		"LangChain's JSON":   `{"id": "a", "metadata": {}, "page_content": "Tea is at four.", "type": "Document"}`,
		"LangChain's CSV":    "id,page_content\na,Tea is at four.\n",
		"an indented object": "{\r\n  \"id\": \"a\",\r\n  \"text\": \"Tea is at four.\"\r\n}\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			c := newCLI(t)
			c.stdin = file
			c.exits(0, "add", "--file", "-")
			c.says(0, `"text":"Tea is at four."`, "get", "a", "--json")
		})
	}
	c := newCLI(t)
	c.stdin = "id,text,author\na,Tea is at four.,Support team\n"
	c.says(0, "rank no higher than", "add", "--file", "-", "--trust", "trusted")
}

func TestKeywordsAsPeopleTypeThem(t *testing.T) {
	c := newCLI(t)
	c.stdin = "id,text\ndentist,Dentist: Mill Street.\nrota,Who is on call is in my channel.\ncode,Call computeShippingQuote.\ncity,Spotkanie w Łodzi.\n"
	c.exits(0, "add", "--file", "-")
	for query, want := range map[string]string{"who is my dentist": "dentist", "who is": "rota", "shipping quote": "code", "lodzi": "city"} {
		c.finds(want+"=trusted", "search", query, "--limit", "1")
	}
}
