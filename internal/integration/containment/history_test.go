package containment

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate/trust"
)

// A history is a list of steps. Any step makes sense after any others, so a history
// with some removed is still one.
type history []step

// A step is one action, or two that race.
type step struct {
	actions []action
	// turns says how many requests each of two actions makes before the other goes on,
	// starting with the first. After the last turn, the one that is next runs to its end.
	turns []int
}

type kind string

const (
	put      kind = "Put"
	update   kind = "Update"
	remove   kind = "Delete"
	rewrite  kind = "another program's write"
	read     kind = "Get"
	begin    kind = "Conversation"
	save     kind = "Save"
	resume   kind = "Resume"
	ask      kind = "Trust"
	trace    kind = "MadeFrom"
	hold     kind = "Quarantine"
	release  kind = "Release"
	relabel  kind = "Relabel"
	endorse  kind = "Endorse"
	prepare  kind = "Prepare"
	undo     kind = "Undo"
	rollback kind = "Rollback"
	export   kind = "Export"
	load     kind = "Import"
	move     kind = "move to an empty database"
	wait     kind = "wait for IdentityRefresh"
)

// operates reports whether k is an operator's call, which brings all quarantines up to date.
func (k kind) operates() bool {
	return slices.Contains([]kind{hold, release, relabel, endorse, prepare, undo, rollback, load}, k)
}

func (k kind) writes() bool { return slices.Contains([]kind{put, update, remove, rewrite}, k) }

// A selector is how a Quarantine or a Release chooses records.
type selector int

const (
	byID selector = iota
	byVersion
	byAuthor // or every record, for the nameless author
)

// An action is one call, as plain data. Each kind uses only some of the fields.
type action struct {
	kind    kind
	process int
	key
	author string
	label  trust.Level
	by     selector
	// back counts from the latest: a version of the record, a call to undo, a
	// step to roll back to, a saved conversation or an export of the collection.
	back int

	second    string // another id in the batch of a Put
	sources   []key  // each as it was last read by a step, or else as it is now
	talks     bool   // through the process's conversation in this collection
	across    bool   // a Get's hit is observed by the conversation in the other collection
	gated     bool   // a Put goes through a view that reads only trusted records
	idle      bool   // an Update changes nothing
	operators bool   // an Undo counts back over the operator's calls alone

	kill kill
}

// A kill makes one of a call's writes fail, and all of its later requests.
type kill struct {
	at       int  // which write, from 1; or 0 for no kill
	landed   bool // that write takes effect first
	restarts bool // the process loses its stores and conversations
}

func (k kill) String() string {
	return fmt.Sprintf("killed at write %d (landed %t, process restarts %t)", k.at, k.landed, k.restarts)
}

func (s step) disturbed() bool { return len(s.actions) > 1 || s.actions[0].kill.at > 0 }

func alone(a action) step { return step{actions: []action{a}} }

func (h history) has(kinds ...kind) bool {
	return slices.ContainsFunc(h, func(s step) bool {
		return slices.ContainsFunc(s.actions, func(a action) bool { return slices.Contains(kinds, a.kind) })
	})
}

// repeats returns the operator's calls that raced or were killed, each on its own.
func (h history) repeats() (again history) {
	for _, s := range h {
		for _, a := range s.actions {
			if s.disturbed() && slices.Contains([]kind{hold, release, load}, a.kind) {
				a.kill = kill{}
				again = append(again, alone(a))
			}
		}
	}
	return again
}

func (h history) clone() history {
	h = slices.Clone(h)
	for i, s := range h {
		h[i] = step{slices.Clone(s.actions), slices.Clone(s.turns)}
	}
	return h
}
