package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/memgate/memgate/internal/archive"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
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
	im := importer{Handle: a.Handle, opts: opts}
	_, err = a.operate(ctx, req, func(ctx context.Context, op *operation) error {
		im.op = op
		held, err := op.anyQuarantined(ctx)
		if err != nil {
			return err
		}
		if err := im.addAll(ctx, in); err != nil {
			return err
		}
		if held { // a record may have come before the source that links it to a quarantine
			if err := op.spreadHolds(ctx); err != nil {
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

	// What has been read, and not yet stored.
	tiers   []identity.Claim
	records []importLine
	bytes   int
}

// An importLine is one record of an export.
type importLine struct {
	archive.Item
	draft table.Draft
}

func (im *importer) addAll(ctx context.Context, in *archive.Reader) error {
	for item := range in.Items() {
		if err := im.take(item); err != nil {
			im.refuse(item.Line, err)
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
	if item.Err != nil {
		return item.Err
	}
	if item.Tier != nil {
		return im.takeTier(item)
	}
	return im.takeRecord(item)
}

func (im *importer) takeTier(item archive.Item) error {
	claim := identity.Claim{Author: item.Tier.Author, Tier: item.Tier.Level, Signer: item.Signer}
	if err := checkTier(claim.Author, claim.Tier); err != nil {
		return err
	}
	if im.opts.Tiers {
		im.tiers = append(im.tiers, claim)
	}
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
	r.Quarantine = stamp.AddHolds(nil, r.ID, r.Quarantine)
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
	added, err := im.Identities.Add(ctx, tiers)
	im.result.Tiers += added
	im.op.changed += added
	if err := cmp.Or(err, im.Usable(ctx)); err != nil || len(records) == 0 {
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
