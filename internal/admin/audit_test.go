package admin

import (
	"fmt"
	"testing"
)

func TestAudit(t *testing.T) {
	c := newCLI(t)
	c.says(0, "empty or missing", "audit")
	c.stdin = strings.Repeat(`{"text":"a"}`+"\n", 4)
	c.exits(0, "add", "--file", "-", "--author", "eve", "--origin", "chat")
	c.exits(0, "add", "b")
	for _, want := range []string{"unclassified       4  " + strings.Repeat("█", 40) + "\n", "trusted            1  " + strings.Repeat("█", 10) + "\n", "chat  4", "eve  4", "identity set"} {
		c.says(0, want, "audit")
	}
	counts := tally{}
	for i := range 3 * maxTally {
		counts.add(fmt.Sprint(i))
		counts.add("frequent")
	}
	if len(counts) > maxTally || counts.top()[0].Name != "frequent" {
		t.Errorf("the tally holds %d names, led by %v", len(counts), counts.top())
	}
}
