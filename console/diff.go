package console

import (
	"regexp"
	"strings"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/memgate/memgate/ledger"
)

// A change is one version, beside the text of the one before.
type change struct {
	ledger.Version
	before string
}

// Parts returns how its text differs. There are none if that is the same, or is not known.
func (c change) Parts() []part {
	if c.Erased || c.Text == c.before {
		return nil
	}
	if c.before == "" {
		return []part{{Text: c.Text}}
	}
	return diff(c.before, c.Text)
}

// A part is some text that was kept, or else that was removed or added.
type part struct {
	Text           string
	Removed, Added bool
}

// changesOf returns a history with the latest first.
func changesOf(history []ledger.Version) []change {
	changes := make([]change, len(history))
	before := ""
	for i, v := range history {
		changes[len(history)-1-i] = change{v, before}
		before = v.Text
	}
	return changes
}

var words = regexp.MustCompile(`\s+|\S+\s*`)

// mostCompared is the most words that are matched. The time grows with the square of it.
const mostCompared = 4000

func diff(before, after string) (parts []part) {
	a, b := words.FindAllString(before, -1), words.FindAllString(after, -1)
	if len(a)+len(b) > mostCompared {
		a, b = []string{before}, []string{after}
	}
	for _, op := range difflib.NewMatcher(a, b).GetOpCodes() {
		was, now := strings.Join(a[op.I1:op.I2], ""), strings.Join(b[op.J1:op.J2], "")
		if op.Tag == 'e' {
			parts = append(parts, part{Text: now})
			continue
		}
		if was != "" {
			parts = append(parts, part{Text: was, Removed: true})
		}
		if now != "" {
			parts = append(parts, part{Text: now, Added: true})
		}
	}
	return parts
}
