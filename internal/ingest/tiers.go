package main

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/memgate/memgate/trust"
)

// tierFile is the tiers that a file gives.
type tierFile map[string]trust.Level

// readTiers reads a file whose entries have an author and a tier.
func readTiers(r io.Reader) (tierFile, error) {
	tiers := tierFile{}
	return tiers, eachEntry(r, []string{"author", "tier"}, func(e entry) error {
		if e.object == nil {
			return tiers.add(e.place, e.take("author"), e.take("tier"))
		}
		var row struct{ Author, Tier string }
		if err := json.Unmarshal(e.object, &row); err != nil {
			return wrong(`%v: %w: it must be like {"author": "ann", "tier": "owner"}`, e.place, err)
		}
		if row.Author != strings.TrimSpace(row.Author) {
			// Trimming it could give the tier to a different author.
			return wrong("%v: the author %.64q has space around it: remove that or, if it is part of the name, use identity set AUTHOR TIER", e.place, row.Author)
		}
		return tiers.add(e.place, row.Author, row.Tier)
	})
}

func (t tierFile) add(at place, author, text string) error {
	tier, err := trust.Parse(text)
	switch earlier := t[author]; {
	case author == "":
		return wrong("%v has no author", at)
	case text == "":
		return wrong("%v has no tier", at)
	case err != nil:
		return wrong("%v: %w", at, err)
	case earlier != "" && earlier != tier:
		return wrong("%v makes %.64q %s, and an earlier one %s: remove one", at, author, tier, earlier)
	}
	t[author] = tier
	return nil
}
