package lineage

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/uuid"
)

// The kinds of fact. The body of the first two is a JSON list.
const (
	kindLinks   = "links"
	kindCase    = "case"
	kindUpgrade = "upgrade"
)

// maxBody is the size up to which a list grows. Chroma Cloud takes no longer value than 4,096 bytes.
const maxBody = 4000

// maxItems is the most members, or versions of a root, in one item of a list.
const maxItems = 32

// A casePart is one item of a case.
type casePart struct {
	Case stamp.Key `json:"case"`
	stamp.Group
}

func asJSON[T stamp.Link | stamp.Ref | casePart](v T) string {
	data, _ := json.Marshal(v) // strings and integers always marshal
	return string(data)
}

// pack returns items as new facts.
func pack[T stamp.Link | casePart](kind string, items []T) (facts []stamp.Fact) {
	var list []string
	size := 0
	flush := func() {
		if len(list) > 0 {
			facts = append(facts, stamp.Fact{ID: uuid.New(), Kind: kind, Body: "[" + strings.Join(list, ",") + "]"})
		}
		list, size = nil, 0
	}
	for _, item := range items {
		text := asJSON(item)
		if size+len(text) > maxBody {
			flush()
		}
		list = append(list, text)
		size += len(text) + 1
	}
	flush()
	return facts
}

// unpack returns a fact's items, whether or not its digest verifies: they can only lower a record.
func unpack[T stamp.Link | casePart](f stamp.Fact) (items []T, _ error) {
	if f.Format != stamp.Format {
		return nil, fmt.Errorf("%w: the row %s has format %d, and this memgate reads format %d: upgrade memgate", driver.ErrUnavailable, f.ID, f.Format, stamp.Format)
	}
	if err := json.Unmarshal([]byte(f.Body), &items); err != nil {
		return nil, fmt.Errorf("%w: the row %s is damaged: restore it, or delete it and repeat the open quarantines: %w", driver.ErrUnavailable, f.ID, err)
	}
	return items, nil
}

// splitLink returns link in pieces that each fit a fact.
func splitLink(link stamp.Link) (pieces []stamp.Link) {
	piece := link
	piece.From = nil
	size := len(asJSON(piece))
	for _, ref := range link.From {
		n := len(asJSON(ref)) + len(`"from":[],`)
		if size+n > maxBody && len(piece.From)+len(piece.Places) > 0 {
			pieces = append(pieces, piece)
			piece.From, piece.Places, piece.Update = nil, nil, false
			size = len(asJSON(piece))
		}
		piece.From = append(piece.From, ref)
		size += n
	}
	return append(pieces, piece)
}

// SplitRoots returns roots that take the same, and that each fit a fact.
func SplitRoots(roots []stamp.Root) (pieces []stamp.Root) {
	for _, root := range roots {
		if len(root.Takes) <= maxItems {
			pieces = append(pieces, root)
			continue
		}
		for others := range slices.Chunk(root.Takes[1:], maxItems-1) {
			piece := root
			piece.Takes = append([]stamp.Version{root.Takes[0]}, others...)
			pieces = append(pieces, piece)
		}
	}
	return pieces
}
