package ledger

import (
	"slices"
	"time"

	"github.com/memgate/memgate/internal/backend"
	"github.com/memgate/memgate/internal/stamp"
)

// Subject is what a trace starts from: some versions of one record, or an author's work.
//
// With only an ID, the version in question is the one that was written last, even if it has been
// undone or deleted since. The record's other versions that have the same text are traced with it.
type Subject struct {
	ID, Author string
	// Version, beside an ID, is the version in question.
	Version string
	// Since takes every version that has been written since then.
	Since time.Time
	// AllVersions takes every version of ID, those that the ledger does not know too.
	AllVersions bool
}

func (s Subject) check() error {
	ways := 0
	for _, given := range []bool{s.Version != "", !s.Since.IsZero(), s.AllVersions} {
		if given {
			ways++
		}
	}
	switch {
	case (s.ID == "") == (s.Author == ""):
		return backend.Invalid("there is nothing to trace: give either an id or an author")
	case ways > 1 || s.Author != "" && s.Version != "":
		return backend.Invalid("choose the versions in one way: by a time, as all of them, or by one version beside an id")
	}
	return nil
}

// among returns the versions in question in a record's history.
func (s Subject) among(history []Version) ([]Version, error) {
	written := slices.DeleteFunc(slices.Clone(history), func(v Version) bool { return v.Deleted || v.Entry != 0 && !writes(v.Call) })
	var chosen []Version
	switch {
	case s.Version != "":
		chosen = slices.DeleteFunc(slices.Clone(history), func(v Version) bool { return v.Version != s.Version })
		if len(chosen) == 0 {
			return nil, backend.Invalid("neither the store nor the ledger has the version %.64q of %.64q: take one from its history", s.Version, s.ID)
		}
	case !s.Since.IsZero():
		// One with no entry has no time. It is from after any entry before it.
		first := slices.IndexFunc(written, func(v Version) bool { return !v.Time.Before(s.Since.Truncate(time.Millisecond)) })
		if last := len(written) - 1; first < 0 && last >= 0 && written[last].Entry == 0 {
			first = last
		}
		if first >= 0 {
			chosen = written[first:]
		}
	case len(written) > 0:
		chosen = written[len(written)-1:]
	}
	return alike(history, chosen), nil
}

// alike returns those of history that say what one of chosen says.
func alike(history, chosen []Version) (found []Version) {
	texts, contents := map[string]bool{}, map[string]bool{}
	for _, v := range chosen {
		contents[stamp.Content(v.Digest)] = true
		if !v.Erased {
			texts[v.Text] = true
		}
	}
	// An update or an operator's patch keeps the text, even where that has been erased.
	for start, end := 0, 1; start < len(history); start, end = end, end+1 {
		for end < len(history) && history[end].keepsText() {
			end++
		}
		run := history[start:end]
		if slices.ContainsFunc(run, func(v Version) bool {
			return !v.Deleted && (contents[stamp.Content(v.Digest)] || !v.Erased && texts[v.Text])
		}) {
			found = append(found, run...)
		}
	}
	return found
}

func (v Version) keepsText() bool {
	return !v.Deleted && slices.Contains([]string{"update", "quarantine", "release", "relabel", "endorse", "reseal", "prepare", "reembed"}, v.Call)
}
