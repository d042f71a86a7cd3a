package main

import (
	"context"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/backend"
)

// A progress bar counts the rows written if their total is known, and else the rows read.
type progress struct {
	bar    *progressbar.ProgressBar
	writes bool
}

// startProgress does nothing unless standard error is a terminal. total is -1 if unknown.
func (a *app) startProgress(what string, total int) {
	a.endProgress()
	if f, ok := a.err.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		a.progress = &progress{writes: total >= 0, bar: progressbar.NewOptions(max(total, -1),
			progressbar.OptionSetWriter(f), progressbar.OptionSetDescription(what), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetSpinnerChangeInterval(0))}
	}
}

// countWrites makes a bar that has no total count the rows written, and not those read.
func (a *app) countWrites() {
	if a.progress != nil {
		a.progress.writes = true
	}
}

func (a *app) advance(rows int, written bool) {
	if p := a.progress; p != nil && p.writes == written {
		_ = p.bar.Add(rows)
	}
}

func (a *app) endProgress() {
	if a.progress != nil {
		_ = a.progress.bar.Clear()
		a.progress = nil
	}
}

// A progressDriver moves the progress bar as rows are read and written.
type progressDriver struct {
	driver.Driver
	app *app
}

func (d progressDriver) Open(ctx context.Context, name string) (driver.Collection, driver.Info, error) {
	c, info, err := d.Driver.Open(ctx, name)
	return progressCollection{backend.Passing{Collection: c}, d.app}, info, err
}

type progressCollection struct {
	backend.Passing
	app *app
}

// wrote counts rows unless err says that their write failed, and returns err.
func (c progressCollection) wrote(rows int, err error) error {
	if err == nil {
		c.app.advance(rows, true)
	}
	return err
}

func (c progressCollection) Put(ctx context.Context, rows []driver.Row) error {
	return c.wrote(len(rows), c.Passing.Put(ctx, rows))
}

func (c progressCollection) Delete(ctx context.Context, ids []string) error {
	return c.wrote(len(ids), c.Passing.Delete(ctx, ids))
}

func (c progressCollection) Swap(ctx context.Context, swaps []driver.Swap) error {
	return c.wrote(len(swaps), c.Passing.Swap(ctx, swaps))
}

func (c progressCollection) PatchVectors(ctx context.Context, swaps []driver.Swap) error {
	return c.wrote(len(swaps), c.Passing.PatchVectors(ctx, swaps))
}

func (c progressCollection) Scan(ctx context.Context, q driver.Query) (driver.Page, error) {
	page, err := c.Passing.Scan(ctx, q)
	c.app.advance(len(page.Rows), false)
	return page, err
}
