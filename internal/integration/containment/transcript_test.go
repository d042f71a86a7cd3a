package containment

import (
	"fmt"
	"strings"
)

// notef adds a line to what a failure prints.
func (w *world) notef(format string, args ...any) {
	w.transcript = append(w.transcript, fmt.Sprintf("%3d. ", w.now)+fmt.Sprintf(format, args...))
}

func (w *world) noteCall(c *call) {
	line := fmt.Sprintf("p%d %s", c.process, c.text)
	switch {
	case c.killed:
		line += ": " + c.kill.String()
	case c.err != nil:
		line += ": " + c.err.Error()
	}
	w.notef("%s", line)
}

// noteRace lists the requests of a race, a line for each turn.
func (w *world) noteRace(calls []*call, requests []request) {
	var turn []string
	for i, r := range requests {
		turn = append(turn, r.name)
		if i+1 == len(requests) || requests[i+1].call != r.call {
			w.transcript = append(w.transcript, fmt.Sprintf("         p%d: %s", calls[r.call].process, strings.Join(turn, ", ")))
			turn = nil
		}
	}
}

func (v *version) String() string { return v.key.String() + "=" + v.name }

func (r row) String() string {
	return fmt.Sprintf("%s ranks %s (%s, label %q)", r.version, r.hit.Trust, r.hit.Provenance.Reason, r.hit.Provenance.Label)
}

// caller describes who makes a write.
func (a action) caller() string {
	text := fmt.Sprintf("by %q", a.author)
	if a.talks {
		text += " in the conversation"
	}
	if a.gated {
		text += " in a view with MinTrust trusted"
	}
	return text
}
