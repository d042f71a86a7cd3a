package containment

import (
	"reflect"
	"slices"
)

// shrink returns a history for which fails is true, as it is for h, and that has no
// step or detail to spare.
func shrink(h history, fails func(history) bool) history {
	for progress := true; progress; {
		progress = false
		for _, edit := range edits {
			for i := len(h) - 1; i >= 0; i-- {
				simpler := edit(h.clone(), i)
				if !reflect.DeepEqual(simpler, h) && fails(simpler) {
					h = simpler
					progress = true
				}
			}
		}
	}
	return h
}

// edits each make step i of a history simpler, or leave it as it is.
var edits = []func(h history, i int) history{
	func(h history, i int) history { return slices.Delete(h, i, i+1) },
	withoutStepOrCount,
	splitRace,
	func(h history, i int) history {
		h[i].turns = h[i].turns[:max(len(h[i].turns)-1, 0)]
		return h
	},
	func(h history, i int) history {
		if len(h[i].actions) == 1 {
			h[i].actions[0].process = 0
		}
		return h
	},
	inEachAction(func(a *action) { a.kill = kill{} }),
	inEachAction(func(a *action) { a.talks, a.across = false, false }),
	inEachAction(func(a *action) { a.gated, a.idle, a.second = false, false, "" }),
	inEachAction(func(a *action) { a.sources = a.sources[min(len(a.sources), 1):] }),
	inEachAction(func(a *action) { a.sources = a.sources[:min(len(a.sources), 1)] }),
	inEachAction(func(a *action) { a.by = byID }),
	inEachAction(func(a *action) { a.back = max(a.back-1, 0) }),
	inEachAction(func(a *action) {
		if a.kind != rollback {
			a.author = ""
		}
	}),
}

// withoutStepOrCount removes a step that later ones count back over.
func withoutStepOrCount(h history, i int) history {
	for _, s := range h[i+1:] {
		for j, a := range s.actions {
			s.actions[j].back = max(a.back-1, 0)
		}
	}
	return slices.Delete(h, i, i+1)
}

func splitRace(h history, i int) history {
	actions := h[i].actions
	if len(actions) == 1 {
		return h
	}
	return slices.Replace(h, i, i+1, alone(actions[0]), alone(actions[1]))
}

func inEachAction(edit func(*action)) func(history, int) history {
	return func(h history, i int) history {
		for j := range h[i].actions {
			edit(&h[i].actions[j])
		}
		return h
	}
}
