package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/memgate/memgate/internal/must"
)

func fetch(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must.Succeed(t, err)
	response, err := http.DefaultClient.Do(request)
	must.Succeed(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	must.Succeed(t, err)
	return string(body)
}

// opens runs memgate console until the test ends, and returns the link that it prints.
func (c *cli) opens(flags ...string) string {
	ctx, stop := context.WithCancel(c.t.Context())
	printed, out := io.Pipe()
	var running sync.WaitGroup
	running.Go(func() {
		defer out.Close()
		if code := run(ctx, append(append([]string{"console"}, c.flags...), flags...), nil, out, c.t.Output()); code != 0 {
			c.t.Errorf("it exited with %d", code)
		}
	})
	c.t.Cleanup(func() { stop(); running.Wait() })
	link, err := bufio.NewReader(printed).ReadString('\n')
	must.Succeed(c.t, err)
	return strings.TrimSpace(link)
}

func TestTheConsoleStarts(t *testing.T) {
	c := newCLI(t)
	c.says(2, "check --store", "console")
	c.says(2, "loopback", "console", "--demo", "--listen", ":0")
	if page := fetch(t, c.opens("--demo")+"record?id=refunds"); !strings.Contains(page, "Who was served it") || !strings.Contains(page, "payout-7") {
		t.Errorf("the demo has\n%s", page)
	}
	c.exits(0, "add", "my own", "--id", "a")
	c.says(2, "check --ledger", "console", "--ledger", "sqlite:"+t.TempDir()+"/typo.db")
	if page := fetch(t, c.opens("--read-only")+"record?id=a"); !strings.Contains(page, "my own") || strings.Contains(page, "<form") {
		t.Errorf("the read-only console has\n%s", page)
	}
}

func TestTheOperatorsCommandsInAnIncident(t *testing.T) {
	c := stageCopies(t)
	t.Setenv("MEMGATE_OPERATOR", "on-call")
	c.says(0, "would rise: 0. That would fall: 2.", "identity", "set", "app", "external", "--dry-run")
	c.says(0, `{"rise":2,"fall":0,"dry_run":true}`, "identity", "set", "app", "owner", "--dry-run", "--json")
	c.says(0, `{"count":5}`, "count", "--min-trust", "trusted", "--json")
	c.says(0, "No entries.", "log", "--refused")
	c.exits(1, "add", "mine now", "--id", "poison", "--author", "stranger")
	if log := c.exits(0, "log", "--refused"); !strings.Contains(log, "stranger [on-call]  refused") || strings.Count(log, "\n") != 2 {
		t.Error(log)
	}

	c.says(0, "The versions in question", "trace", "poison")
	c.says(2, "in one way", "trace", "poison", "--since", "1h", "--all-versions")
	c.says(0, "removed  poison", "rollback", "--id", "poison")
	c.says(0, "rollback  [on-call]", "history", "poison")
	c.says(0, "no version matches", "trace", "poisno")
	c.says(2, "only one", "rollback", "--id", "copy", "--id", "second")
	c.exits(0, "identity", "set", "snyc", "untrusted")
	c.says(2, "check the name", "report", "--author", "snyc")
	for _, subject := range [][]string{{"--id", "poison"}, {"--author", "sync"}} {
		page := strings.Join(strings.Fields(c.exits(0, append([]string{"report"}, subject...)...)), " ")
		for _, want := range []string{"<!doctype html>", "<b>2</b> still live", "(operator)</span></td> <td>rolled back", "<bdi>on-call</bdi>", "<del>poison</del>", "<svg"} {
			if !strings.Contains(page, want) || strings.Contains(page, "href=") {
				t.Errorf("the report on %s lacks %s, or links elsewhere", subject, want)
			}
		}
	}
}

func TestNoReportIsClearWhilePoisonIsLive(t *testing.T) {
	c := stageCopies(t)
	c.exits(0, "quarantine", "--id", "poison")
	c.exits(0, "delete", "--id", "copy")
	c.says(0, "<b>1</b> still live", "report", "--id", "poison")

	c.exits(0, "add", "sound", "--id", "page")
	c.exits(0, "add", "bad", "--id", "page", "--author", "sync")
	c.exits(0, "add", "worse", "--id", "page", "--author", "sync")
	c.says(0, "The version that comes back: \"bad\"\nThat is by \"sync\" too.", "rollback", "--id", "page")
	c.says(0, "<b>1</b> still live", "report", "--id", "page")

	time.Sleep(2 * time.Millisecond)
	since := time.Now().Format(time.RFC3339Nano)
	c.exits(0, "add", "later", "--id", "later", "--author", "sync")
	c.says(0, "leaves out 1 live", "report", "--author", "sync", "--since", since)
}

func TestTheOperatorIsTheLoginOnThisMachineByDefault(t *testing.T) {
	t.Setenv("MEMGATE_OPERATOR", "")
	t.Setenv("SUDO_USER", "ops")
	host, err := os.Hostname()
	if got := (&app{}).operator(); err != nil || got != "ops@"+host {
		t.Errorf("it is %q, on %q, %v", got, host, err)
	}
}
