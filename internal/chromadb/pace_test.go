package chromadb

import "testing"

func TestAGapBetweenBatchesWidensOnlyTheSecondGuess(t *testing.T) {
	var p pace
	p.learn(0, 50, 1_000_000, 100)
	p.learn(1_000_000, 1_000_050, 1_000_100, 100)
	if narrow, wide := p.guess(100); narrow != 120 || wide < 1_000_000 {
		t.Errorf("the guesses are %d and %d", narrow, wide)
	}
}
