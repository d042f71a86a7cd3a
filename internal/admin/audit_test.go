package admin

import (
	"fmt"
	"testing"
)

func TestATallyKeepsTheFrequentNamesInBoundedMemory(t *testing.T) {
	counts := tally{}
	for i := range 3 * maxTally {
		counts.add(fmt.Sprint(i))
		counts.add("frequent")
	}
	if len(counts) > maxTally || counts.top()[0].Name != "frequent" {
		t.Errorf("the tally holds %d names, led by %v", len(counts), counts.top())
	}
}
