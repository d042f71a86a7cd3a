package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/filter"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// Distances are those that a collection can be created with on every backend.
var Distances = []string{"cosine", "dot", "euclidean"}

// Found is a collection as the backend has it, and as it was declared.
type Found struct {
	Stored   driver.Description
	Declared settings.Declaration
	// Exists says that the backend has it, or will at its first write.
	Exists bool
}

// Find asks the database about the collection.
func (a *Admin) Find(ctx context.Context) (f Found, _ error) {
	if err := a.Settings.Reload(ctx); err != nil {
		return f, a.Wrap("describe", err)
	}
	f.Declared = a.Settings.Declared()
	hasHadRows := a.Settings.Known().Collection.Used // if so, it was there before Describe looks
	stored, err := a.Describe(ctx)
	f.Stored, f.Exists = stored, stored.Exists || f.Declared.Name != "" && !hasHadRows
	return f, err
}

// Create declares the collection, unless it exists. It reports whether this call did.
func (a *Admin) Create(ctx context.Context, d settings.Declaration) (created bool, err error) {
	if !slices.Contains(Distances, d.Distance) {
		return false, a.Wrap("create", table.Invalid("the distance must be one of %v, not %.64q", Distances, d.Distance))
	}
	found, err := a.Find(ctx)
	if err != nil || found.Exists {
		return false, err
	}
	if found.Declared.Name != "" || a.Settings.Known().Collection.Used { // it was dropped with the database's own client
		if err := a.RemoveSettings(ctx); err != nil {
			return false, err
		}
	}
	d.Time = time.Now().UnixMilli()
	err = a.Settings.Declare(ctx, func(stored *settings.Declaration) error {
		created = stored.Name == ""
		if created {
			*stored = d
		}
		return nil
	})
	return created && err == nil, a.Wrap("create", err)
}

// Provide has the backend make a collection that has been declared, if it can without a record.
func (a *Admin) Provide(ctx context.Context) error {
	schema := a.Codec.Schema(a.Indexes, nil)
	schema.Dimension = a.Settings.Declared().Dimension
	return a.Wrap("create", a.Prepare(ctx, schema))
}

// DropEmpty drops a collection whose records have been deleted, so that the hooks know of each.
func (a *Admin) DropEmpty(ctx context.Context) error {
	_, err := a.operate(ctx, request{name: "drop", phrase: "drop"}, func(ctx context.Context, op *operation) error {
		return a.Exclusively(ctx, func(ctx context.Context) error {
			err := op.scan(ctx, filter.Expr{}, func(page []*stamp.Entry) error {
				if slices.ContainsFunc(page, func(e *stamp.Entry) bool { return !op.Rules.Expired(&e.Stored) }) {
					return fmt.Errorf("%w: records have been written meanwhile: stop their writer, and drop it again", table.ErrProtected)
				}
				return op.removeExpired(ctx, page)
			})
			if err != nil {
				return err
			}
			return op.Drop(ctx)
		})
	})
	return err
}
