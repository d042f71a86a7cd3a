package chroma

import (
	"errors"
	"strings"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/gateway/internal/reply"
	"github.com/memgate/memgate/internal/value"
)

// A selector is the part of a request that says which records.
type selector struct {
	IDs           []string     `json:"ids"`
	Where         value.Object `json:"where"`
	WhereDocument value.Object `json:"where_document"`
}

// A selection is a selector, understood.
type selection struct {
	where     filter.Expr // the ids and the metadata
	testsText bool
	text      textTest
}

func (s selection) allowsText(text string) bool { return !s.testsText || s.text(text) }

func (c *call) selection(col Collection, s selector) (selection, error) {
	var sel selection
	err := c.checkBatch("ids", len(s.IDs))
	if err != nil {
		return sel, err
	}
	if len(s.Where) > 0 {
		sel.where, err = parseWhere(s.Where, col.View.Layout())
		if err != nil {
			return sel, err
		}
	}
	if s.IDs != nil {
		sel.where = filter.And(memgate.ByID(s.IDs...), sel.where)
	}
	if err := sel.where.Err(); err != nil {
		return sel, reply.Invalid("where: %v", err)
	}
	if len(s.WhereDocument) > 0 {
		sel.testsText = true
		sel.text, err = parseWhereDocument(s.WhereDocument)
	}
	return sel, err
}

func parseWhere(where map[string]any, layout memgate.Layout) (filter.Expr, error) {
	parser := filter.Parser{
		Chroma:    true,
		TrustKeys: []string{trustKey, layout.Trust}, // where a client sees the trust, and where the label is stored
		Reserved: func(key string) bool {
			return key == "" || isTextKey(layout, key) || strings.HasPrefix(key, "#")
		},
	}
	e, err := parser.Parse(where)
	switch {
	case errors.Is(err, filter.ErrTrustKey):
		return e, reply.Invalid("where: %v: use a key with the --min-trust that you need", err)
	case err != nil:
		return e, reply.Invalid("where: %v", err)
	}
	return e, nil
}
