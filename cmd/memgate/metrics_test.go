package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
)

func TestAnAttackShowsInTheLogAndInTheMetricsOfTheDocsRules(t *testing.T) {
	c, _ := withKeys(t)
	tokens := map[string]string{"bot": c.token("bot"), "chat": c.token("chat", "--max-trust", "untrusted")}
	c.exits(0, "identity", "set", "key:bot", "trusted")
	c.exits(0, "add", "sound", "--id", "refunds", "--trust", "trusted")
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must.Succeed(t, err)
	must.Succeed(t, free.Close())
	s := c.serves("--metrics-listen", free.Addr().String(), "--warn-refusals", "3", "--warn-writes", "4")
	page, err := os.ReadFile("../../docs/alerts.md")
	must.Succeed(t, err)
	rules := regexp.MustCompile(`increase\((\w+\{.*?\})`).FindAllStringSubmatch(string(page), -1)
	allAre := func(want int) {
		t.Helper()
		metrics := fetch(t, "http://"+free.Addr().String()+"/metrics")
		for _, rule := range rules {
			if !strings.Contains(metrics, fmt.Sprintf("%s %d\n", rule[1], want)) || len(rules) != 3 || strings.Contains(metrics, "key:") {
				t.Fatalf("%s should be %d, and no author named, in\n%s", rule[1], want, metrics)
			}
		}
	}
	put := func(key, id string) {
		post(t, http.DefaultClient, s.url+"/v1/collections/memories/put", tokens[key], strings.NewReader(`{"records":[{"text":"x","id":"`+id+`"}]}`))
	}

	put("chat", "refunds")
	put("chat", "refunds")
	for range 3 {
		put("bot", "own")
	}
	allAre(0)
	post(t, &http.Client{Transport: acceptingEvents{}}, s.url+"/mcp", tokens["chat"],
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"forget_memory","arguments":{"id":"refunds"}}}`))
	put("bot", "refunds")
	allAre(1)
	if own := fetch(t, s.url+"/metrics"); strings.Contains(own, "memgate_warnings") {
		t.Error("the gateway's own listener serves the metrics")
	}
	log := s.wait()
	for _, want := range []string{`"key":"chat","requests_in_a_minute":3`, `"author":"key:bot","collection":"memories","records_in_a_minute":4`, `"id":"refunds","was_by":""`} {
		if !strings.Contains(log, want) {
			t.Errorf("the log lacks %s:\n%s", want, log)
		}
	}
}

// acceptingEvents adds the headers that MCP needs.
type acceptingEvents struct{}

func (acceptingEvents) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	return http.DefaultTransport.RoundTrip(r)
}
