package chromadb

import (
	"slices"
	"testing"
)

func TestAListServesOnlyTheWalksThatWereKnownBeforeIt(t *testing.T) {
	var r roster
	of := listed{"collection", "key"}
	needsList := func(walk string, of listed) bool {
		list, found := r.lookUp(walk, of)
		r.keep(list)
		return !found
	}
	got := []bool{needsList("a", of), needsList("a", of), needsList("b", of), needsList("a", of), needsList("b", listed{"made again", "key"})}
	if want := []bool{true, false, true, false, true}; !slices.Equal(got, want) {
		t.Errorf("lists were made for %v, want %v", got, want)
	}
}
