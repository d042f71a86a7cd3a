// Package lineage keeps what was made from what: the links between a
// collection's rows, and what a conversation has seen. What a link does to a
// record is for the policy to say.
package lineage

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/lineage/graph"
	"github.com/memgate/memgate/internal/native"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// Rows streams a collection's rows.
type Rows interface {
	Pages(ctx context.Context, q driver.Query) iter.Seq2[[]driver.Row, error]
}

// Links is which rows of a collection were made from which. Its nodes are row ids.
type Links struct {
	graph.Graph
	// Records has what the policy needs to judge a link, for each row at the end
	// of one. A row that has been deleted is nil.
	Records map[string]*policy.Record
	// DeletedSources has, for each row, the ids of its sources that are gone.
	DeletedSources map[string][]string

	rows  Rows
	codec *stamp.Codec
	// writes has the rows of each conversation, by the number of their call.
	writes map[string]map[int][]string
}

// Load reads all of a collection's links.
func Load(ctx context.Context, rows Rows, codec *stamp.Codec) (*Links, error) {
	l := &Links{
		Records: map[string]*policy.Record{}, DeletedSources: map[string][]string{},
		rows: rows, codec: codec, writes: map[string]map[int][]string{},
	}
	_, err := l.read(ctx, driver.Query{Filter: native.Derived, Under: codec.Layout.Metadata})
	return l, err
}

// AddWritten takes in rows that have been written since Load. It returns their
// sources, which it reads again. Records then has only those rows and sources.
func (l *Links) AddWritten(ctx context.Context, rowIDs []string) (sources []string, _ error) {
	clear(l.Records)
	return l.read(ctx, driver.Query{IDs: rowIDs})
}

// read links the rows that q selects, and returns the rows that they cite by id.
func (l *Links) read(ctx context.Context, q driver.Query) (cited []string, _ error) {
	linked, conversations := map[string]bool{}, map[string]bool{}
	for rows, err := range l.rows.Pages(ctx, q) {
		if err != nil {
			return nil, err
		}
		sources := make([][]string, len(rows))
		for i, row := range rows {
			sources[i] = l.note(l.codec.Decode(row), conversations)
		}
		if err := l.loadRecords(ctx, slices.Concat(sources...)); err != nil {
			return nil, err
		}
		for i, row := range rows {
			for _, id := range sources[i] {
				sourceRow, ok := l.link(id, row.ID)
				if ok {
					linked[sourceRow] = true
				}
			}
		}
	}
	for id := range conversations {
		calls := l.writes[id]
		var inOrder [][]string
		for _, n := range slices.Sorted(maps.Keys(calls)) {
			inOrder = append(inOrder, calls[n])
		}
		l.Chain(inOrder)
	}
	return slices.Sorted(maps.Keys(linked)), nil
}

// note keeps e and its places in conversations, and returns the ids that it cites in this collection.
func (l *Links) note(e *stamp.Entry, conversations map[string]bool) (ids []string) {
	for _, s := range e.Lineage.Sources {
		place, isPlace := s.Place()
		switch {
		case isPlace:
			if l.writes[place.Conversation] == nil {
				l.writes[place.Conversation] = map[int][]string{}
			}
			calls := l.writes[place.Conversation]
			calls[place.N] = append(calls[place.N], e.Row.ID)
			conversations[place.Conversation] = true
		case s.Collection == "" && s.ID != "":
			ids = append(ids, s.ID)
		default:
			continue
		}
		if l.Records[e.Row.ID] == nil {
			l.Records[e.Row.ID] = WithoutContent(e)
		}
	}
	return ids
}

func (l *Links) loadRecords(ctx context.Context, ids []string) error {
	unread := []string{} // nil would ask for every row
	for _, id := range ids {
		rowID := l.codec.RowID(id)
		if _, read := l.Records[rowID]; !read {
			l.Records[rowID] = nil
			unread = append(unread, rowID)
		}
	}
	for rows, err := range l.rows.Pages(ctx, driver.Query{IDs: unread}) {
		if err != nil {
			return err
		}
		for _, row := range rows {
			l.Records[row.ID] = WithoutContent(l.codec.Decode(row))
		}
	}
	return nil
}

// link links a row to its source id, and returns the source's row. It makes no
// link if another record has taken the id.
func (l *Links) link(id, rowID string) (sourceRow string, linked bool) {
	sourceRow = l.codec.RowID(id)
	source := l.Records[sourceRow]
	taken := source != nil && policy.LinkTo(source, l.Records[rowID]) == policy.Ended
	if source == nil || taken {
		l.DeletedSources[rowID] = append(l.DeletedSources[rowID], id)
	}
	if taken {
		return "", false
	}
	l.Link(sourceRow, rowID)
	return sourceRow, true
}

// WithoutContent returns as much of e as it takes to judge a link.
func WithoutContent(e *stamp.Entry) *policy.Record {
	r := e.Stored
	r.Text = ""
	r.Metadata = nil
	r.Lineage.Sources = nil
	return &r
}

// CertainDescendants returns the rows that were made from the record now in a
// row, leaving out those that may come from an earlier one with its id.
func (l *Links) CertainDescendants(rowID string) map[string]bool {
	parent := l.Records[rowID]
	children := slices.DeleteFunc(l.Children(rowID), func(child string) bool {
		return parent == nil || policy.LinkTo(parent, l.Records[child]) != policy.Same
	})
	all := l.Below(children)
	for _, id := range children {
		all[id] = true
	}
	return all
}
