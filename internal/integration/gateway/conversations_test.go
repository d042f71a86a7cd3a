package gateway

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/trust"
)

func TestAConversationIsTheSameOnEveryGateway(t *testing.T) {
	r := rigWithUsers(t, "sqlite")
	first, second := r.start(), r.start()
	first.puts("page", forEveryone, `"trust":"external"`)
	in := func(c client, user string) client { return c.user(user).with("Conversation: 1") }
	in(first, "alice").v1(200, `{"trust":"system","because":[],"enough":true}`, "trust?at_least=trusted", "")
	in(first, "alice").v1(200, "", "count", `{}`)
	in(first, "alice").does("get", `{"offset":1}`)
	in(first, "alice").v1(200, `"trust":"system"`, "trust", "")

	in(first, "alice").finds("page=external", "page", `{}`)
	in(second, "alice").v1(200, `{"trust":"external","because":[{"collection":"`+r.name+`","id":"page"}],"enough":false}`, "trust?at_least=trusted", "")
	in(second, "alice").with("Scope: topic=x").puts("narrower")
	in(second.in(r.name+"_notes"), "alice").puts("elsewhere")
	in(second, "bob").puts("apart")
	second.with("Conversation: 1").v1(200, `"trust":"system"`, "trust", "")
	in(first, "alice").finds("narrower=external", "get", `{"ids":["narrower"]}`)
	first.in(r.name+"_notes").user("alice").finds("elsewhere=external", "page", `{}`)
	in(first, "bob").finds("apart=trusted", "get", `{"ids":["apart"]}`)

	in(first, "bob").v1(200, "", "observe", `{"trust":"untrusted"}`)
	in(second, "bob").v1(403, "", "delete", `{"ids":["apart"]}`)
}

func TestConcurrentTurnsOnTwoGatewaysLoseNothing(t *testing.T) {
	onEach(t, func(t *testing.T, backend string) {
		const workers, turns = 4, 3
		r := newRig(t, backend)
		gateways := []client{r.start(), r.start()}
		for i := range workers * turns {
			gateways[0].puts(fmt.Sprint("page", i))
		}
		var all sync.WaitGroup
		for w := range workers {
			all.Go(func() {
				for i := w * turns; i < (w+1)*turns; i++ {
					for n, call := range [][2]string{{"get", fmt.Sprintf(`{"ids":["page%d"]}`, i)}, {"put", record(fmt.Sprint("note", i))}} {
						status, reply, err := gateways[(i+n)%2].with("Conversation: busy").try("POST", "/v1/collections/"+r.name+"/"+call[0], strings.NewReader(call[1]))
						if status != 200 {
							t.Errorf("%s gave %d %s, %v", call, status, reply, err)
						}
					}
				}
			})
		}
		all.Wait()
		gateways[0].with("Conversation: busy").puts("last")
		for i := range workers * turns {
			hits, err := r.operator.Get(t.Context(), memgate.Selection{Where: memgate.MadeFrom(fmt.Sprint("page", i))}, fmt.Sprint("note", i), "last")
			if len(hits) != 2 {
				t.Errorf("of its own note and the last, only %d are made from page %d: %v", len(hits), i, err)
			}
		}
	})
}

func TestMCPAlwaysHasAConversation(t *testing.T) {
	wide, reader := key("wide", trust.Untrusted, trust.Owner), app()
	wide.Author = bot.Author
	reader.Name, reader.Hash, reader.ReadOnly = "reader", key("reader", "", "").Hash, true
	r := rigWithUsers(t, "sqlite", wide, reader)
	c := r.start()
	_, err := r.operator.Put(t.Context(), memgate.Record{ID: "page", Text: "page", Trust: trust.External, Metadata: map[string]any{"user": "everyone"}})
	must.Succeed(t, err)
	calls := func(c client, status int, says, tool, arguments string) {
		t.Helper()
		c.wants(status, says, "POST", "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+`","arguments":`+arguments+`}}`)
	}
	readsPage := func(c client, status int, says string) {
		t.Helper()
		calls(c, status, says, "get_memory", `{"id":"page"}`)
	}

	readsPage(c.user("alice"), 403, "needs the header Memgate-Conversation")
	readsPage(c.as("wide").with("Conversation: fresh"), 403, "all one conversation")
	readsPage(c.user("alice").as("reader"), 200, "external")
	readsPage(c.user("alice").with("Conversation: 1"), 200, "external")
	readsPage(c.as("wide"), 200, "external")

	restarted := r.start()
	calls(restarted.user("alice").with("Conversation: 1"), 200, "", "add_memory", `{"text":"hers"}`)
	calls(restarted.user("bob").with("Conversation: 1"), 200, "", "add_memory", `{"text":"his"}`)
	calls(restarted.as("wide"), 200, "", "add_memory", `{"text":"own"}`)
	wantLabels(t, r, `{"hers":"key:app/alice external","his":"key:app/bob trusted","own":"key:bot external","page":" external"}`)
}
