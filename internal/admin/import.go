package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/internal/table"
)

// ImportOptions is memgate.ImportOptions.
type ImportOptions struct{ Tiers, Reembed bool }

// ImportResult is memgate.ImportResult.
type ImportResult struct{ Imported, Skipped, Refused, Tiers int }

const (
	importBytes = 4 << 20 // the most of a file that is held at once, beside one line
	maxReasons  = 10
)

// Import adds the records of an export, each with the stamp that it had.
func (a *Admin) Import(ctx context.Context, r io.Reader, opts ImportOptions) (ImportResult, error) {
	req := request{name: "import", phrase: "import into"}
	in, err := archive.NewReader(r, a.Keys)
	switch misfit := a.RefuseContent(nil); {
	case misfit != nil:
		req.invalid = misfit
	case err != nil:
		req.invalid = table.Invalid("the export cannot be read: %w", err)
	case opts.Reembed && a.Embedder == nil:
		req.invalid = table.Invalid("Reembed needs Options.Embedder")
	}
	im := importer{Handle: a.Handle, opts: opts, kinds: map[settings.Kind]bool{}}
	_, err = a.operate(ctx, req, func(ctx context.Context, op *operation) error {
		im.op = op
		im.from, im.isOld = in.Collection(), in.IsOld()
		if err := op.openCaughtUp(ctx); err != nil {
			return err
		}
		if err := im.declare(ctx, a, in.Distance()); err != nil {
			return err
		}
		if err := im.addAll(ctx, in); err != nil {
			return err
		}
		if err := im.noteKind(ctx); err != nil {
			return err
		}
		im.warnIfOtherDistance(ctx, in.Distance())
		if im.reflag {
			if err := op.flag(ctx, op.ownQuarantines()); err != nil {
				return err
			}
		}
		return im.shortfall(in.Err())
	})
	return im.result, err
}

// An importer is one call of Import.
type importer struct {
	table.Handle
	op      *operation
	opts    ImportOptions
	result  ImportResult
	reasons []string // of the first refusals

	from   string // the exported collection
	isOld  bool   // the export has no links
	stakes policy.Stakes
	model  string // of the records so far, if they say
	kinds  map[settings.Kind]bool
	reflag bool // a quarantine may reach more of the rows that were here

	// What has been read, and not yet stored.
	tiers   []archive.Item
	links   []stamp.Link
	roots   []stamp.Root
	records []importLine
	bytes   int
}

// An importLine is one record of an export.
type importLine struct {
	archive.Item
	draft table.Draft
}

// declare gives a new collection the export's distance. Cosine, which is every backend's
// default, and vectors from another model leave the choice to the driver's options.
func (im *importer) declare(ctx context.Context, a *Admin, exported string) error {
	if exported == "cosine" || !slices.Contains(Distances, exported) || im.opts.Reembed || table.IsDryRun(ctx) {
		return nil
	}
	if _, err := a.Create(ctx, settings.Declaration{Distance: exported}); !settings.LacksAccess(err) {
		return err
	}
	return nil // warnIfOtherDistance says so, unless the driver's own distance is the same
}

func (im *importer) warnIfOtherDistance(ctx context.Context, exported string) {
	if exported == "" {
		return
	}
	if here, _ := im.Rows.Describe(ctx); here.Distance != "" && here.Distance != exported { // the records are in, whatever this finds
		im.Warn("the export was searched by another distance, so its records will come in another order", "there", exported, "here", here.Distance)
	}
}

func (im *importer) addAll(ctx context.Context, in *archive.Reader) error {
	for item := range in.Items() {
		if err := im.take(item); err != nil {
			im.refuse(item.Line, err)
		}
		if item.Link != nil || item.Root != nil { // the cases take all of these at once
			continue
		}
		im.bytes += item.Bytes
		if im.bytes < importBytes && len(im.records)+len(im.tiers) < im.Info.MaxBatch {
			continue
		}
		if err := im.flush(ctx); err != nil {
			return err
		}
	}
	return im.flush(ctx)
}

// take checks a line, and keeps it for the next flush.
func (im *importer) take(item archive.Item) error {
	switch {
	case item.Err != nil:
		return item.Err
	case item.Link != nil:
		im.takeLink(*item.Link)
		return nil
	case item.Root != nil:
		return im.takeRoot(*item.Root)
	case item.Record != nil:
		return im.takeRecord(item)
	}
	if err := checkTier(item.Tier.Author, item.Tier.Level); err != nil {
		return err
	}
	im.tiers = append(im.tiers, item)
	return nil
}

// takeRecord checks a line's record as Put would.
func (im *importer) takeRecord(item archive.Item) error {
	r := item.Record
	d := table.Draft{ID: r.ID, Text: r.Text, Vector: r.Vector, Metadata: r.Metadata, Model: r.Model}
	if im.opts.Reembed && r.Text != "" {
		d.Vector = nil
	}
	if err := im.CheckDraft(&d); err != nil {
		return err
	}
	r.Metadata = d.Metadata
	home := im.Rules.Home
	wasAt := cmp.Or(r.At, home.At(stamp.Source{Collection: im.from, ID: r.ID}))
	r.Lineage.Version = r.Lineage.Version.Moved(wasAt, home.At(stamp.Source{ID: r.ID}))
	im.linkToOriginal(&r.Stored, wasAt)
	for i, s := range r.Lineage.Sources {
		if s.Collection == im.Name {
			r.Lineage.Sources[i].Collection = ""
		}
	}
	im.records = append(im.records, importLine{item, d})
	return nil
}

func (im *importer) flush(ctx context.Context) error {
	tiers, records := im.tiers, im.records
	im.tiers, im.records, im.bytes = nil, nil, 0
	if err := im.importTiers(ctx, tiers); err != nil {
		return err
	}
	if err := im.Usable(ctx); err != nil {
		return err
	}
	if err := im.importCases(ctx, records); err != nil || len(records) == 0 {
		return err
	}
	job := &importJob{importer: im, lines: records}
	return job.run(ctx)
}

func (im *importer) refuse(line int, why error) {
	if refusal, ok := errors.AsType[policy.Refusal](why); ok {
		why = fmt.Errorf("its record %w", refusal)
	}
	im.result.Refused++
	if len(im.reasons) < maxReasons {
		im.reasons = append(im.reasons, fmt.Sprintf("line %d: %v", line, why))
	}
}

// shortfall returns the error for what was not imported, given what was wrong with the file as a whole.
func (im *importer) shortfall(whole error) error {
	var parts []string
	if whole != nil {
		parts = append(parts, whole.Error())
	}
	if n := im.result.Refused; n > 0 {
		parts = append(parts, fmt.Sprintf("lines refused: %d, starting with %s", n, strings.Join(im.reasons, "; ")))
	}
	if len(parts) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", table.ErrIncomplete, strings.Join(parts, "; "))
}
