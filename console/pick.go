package console

import (
	"net/url"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
)

// A pick is the version of a record that a page has shown.
type pick struct{ id, version string }

// mostPicks is the most records that one action takes.
const mostPicks = 1000

func pickOf(h memgate.Hit) pick { return pick{h.ID, h.Provenance.Version} }

// String returns p for a form, which would change the line ends in a bare id.
func (p pick) String() string { return p.version + " " + url.QueryEscape(p.id) }

func parsePicks(values []string) (picks []pick, _ error) {
	for _, text := range values {
		version, escaped, _ := strings.Cut(text, " ")
		id, err := url.QueryUnescape(escaped)
		if err != nil || id == "" || len(values) > mostPicks {
			return nil, invalid("The selection cannot be read. Go back, and make it again.")
		}
		picks = append(picks, pick{id, version})
	}
	return picks, nil
}

func idsOf(picks []pick) []string {
	ids := make([]string, len(picks))
	for i, p := range picks {
		ids[i] = p.id
	}
	return ids
}

// asShown matches those of picks that are still the version that was shown.
func asShown(picks []pick) filter.Expr {
	versions := make([]string, len(picks))
	for i, p := range picks {
		versions[i] = p.version
	}
	return filter.And(memgate.ByID(idsOf(picks)...), memgate.ByVersion(versions...))
}
