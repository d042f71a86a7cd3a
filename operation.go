package memgate

import (
	"cmp"
	"context"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/family"
	"github.com/memgate/memgate/trust"
)

// An operation is one of the operator's changes to many records. The Store's
// other writes wait for it, so none of them derives from a record half way.
type operation struct {
	judge
	changed int
	tree    *family.Tree // read when first needed
}

// An edit returns the patch for a record, or nil to leave it.
type edit func(ranked) (*driver.Row, error)

func (s *Store) operate(ctx context.Context, name string, where filter.Expr, checked error, run func(*operation) error) (int, error) {
	var op operation
	err := func() error {
		if err := cmp.Or(s.checkSelection(ctx, Selection{Where: where}), checked); err != nil {
			return err
		}
		unlock, err := s.locks.LockAll(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if op.judge, err = s.newJudge(ctx); err != nil {
			return err
		}
		return run(&op)
	}()
	return op.changed, s.wrap(name, err)
}

// each streams the records that where matches through f.
func (op *operation) each(ctx context.Context, where filter.Expr, f edit) error {
	r := reading{judge: op.judge, minimum: trust.Untrusted, where: where}
	for page, err := range r.pages(ctx) {
		if err != nil {
			return err
		}
		var patches []driver.Row
		for _, e := range page {
			patch, err := f(e)
			if err != nil {
				return err
			}
			if patch != nil && !e.Unstampable {
				patches = append(patches, *patch)
			}
		}
		if len(patches) == 0 {
			continue
		}
		if err := op.rows.Prepare(ctx, op.codec.Schema(op.opts.Indexes, nil)); err != nil {
			return err
		}
		if err := op.rows.Patch(ctx, patches); err != nil {
			return err
		}
		op.changed += len(patches)
	}
	return nil
}

// eachOf is each for the rows with these ids.
func (op *operation) eachOf(ctx context.Context, rowIDs []string, f edit) error {
	if len(rowIDs) == 0 {
		return nil
	}
	return op.each(ctx, filter.In(factRow, rowIDs...), f)
}

// lineage returns which rows of the collection were made from which.
func (op *operation) lineage(ctx context.Context) (*family.Tree, error) {
	if op.tree != nil {
		return op.tree, nil
	}
	tree := &family.Tree{}
	for rows, err := range op.rows.Pages(ctx, driver.Query{Filter: derivedRows, Under: op.codec.Layout.Metadata}) {
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			for _, source := range op.codec.Decode(row).Lineage.Sources {
				for _, parent := range op.ownRow(Source(source)) {
					tree.Link(parent, row.ID)
				}
			}
		}
	}
	op.tree = tree
	return tree, nil
}
