package ingest

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/memgate/memgate/trust"
)

// ReadTiers reads a file whose entries have an author and a tier.
func ReadTiers(r io.Reader) (map[string]trust.Level, error) {
	tiers := tierFile{}
	err := eachEntry(r, []string{"author", "tier"}, tiers.addObject, tiers.addRow)
	if err != nil {
		return nil, err
	}
	return tiers, nil
}

// tierFile is the tiers that a file has given so far.
type tierFile map[string]trust.Level

func (t tierFile) addRow(r row) error { return t.add(r.place, r.take("author"), r.take("tier")) }

func (t tierFile) addObject(o object) error {
	var entry struct{ Author, Tier string }
	if err := json.Unmarshal(o.data, &entry); err != nil {
		return invalid(`%v: %w: it must be like {"author": "ann", "tier": "owner"}`, o.place, err)
	}
	if entry.Author != strings.TrimSpace(entry.Author) {
		// Trimming it could give the tier to a different author.
		return invalid("%v: the author %.64q has space around it: remove that or, if it is part of the name, use identity set AUTHOR TIER", o.place, entry.Author)
	}
	return t.add(o.place, entry.Author, entry.Tier)
}

func (t tierFile) add(at place, author, text string) error {
	tier, err := trust.Parse(text)
	switch earlier := t[author]; {
	case author == "":
		return invalid("%v has no author", at)
	case text == "":
		return invalid("%v has no tier", at)
	case err != nil:
		return invalid("%v: %w", at, err)
	case earlier != "" && earlier != tier:
		return invalid("%v makes %.64q %s, and an earlier one %s: remove one", at, author, tier, earlier)
	}
	t[author] = tier
	return nil
}
