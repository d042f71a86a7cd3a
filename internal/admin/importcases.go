package admin

import (
	"context"
	"errors"
	"time"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

// takeLink keeps a link, under the names that its versions have here.
func (im *importer) takeLink(link stamp.Link) {
	home := im.Rules.Home
	link.Of = home.Moved(link.Of, im.from)
	for i, ref := range link.From {
		link.From[i] = home.Moved(ref, im.from)
	}
	im.links = append(im.links, link)
}

// takeRoot is takeLink for the root of a quarantine.
func (im *importer) takeRoot(root stamp.Root) error {
	if !root.IsQuarantine() || root.ID == "" {
		return errors.New("it is no quarantine")
	}
	moved := im.Rules.Home.Moved(stamp.Ref{Source: root.Source, At: root.At}, im.from)
	for i, v := range root.Takes {
		root.Takes[i] = v.Moved(root.At, moved.At)
	}
	root.Source, root.At = moved.Source, moved.At
	im.roots = append(im.roots, root)
	return nil
}

// linkToOriginal links a record whose version is named after its id, and so is
// another here, to the one that it is a copy of, if the cases here have that.
func (im *importer) linkToOriginal(r *policy.Record, wasAt stamp.Key) {
	rules := im.op.Rules
	copied := rules.Home.Ref(r)
	if rules.Cases.IsEmpty() || wasAt == copied.At || copied.Version.Life() != copied.At {
		return
	}
	original := copied.ReadAt(time.Now().UnixMilli())
	original.Collection, original.At, original.Version = im.from, wasAt, copied.Version.Moved(copied.At, wasAt)
	if reach := rules.Reach(original); len(reach.Here)+len(reach.Elsewhere)+len(reach.Lowerings) == 0 {
		return
	}
	if copied.Version.Foreign() {
		copied.Time = 0
	}
	im.links = append(im.links, stamp.Link{Of: copied, From: []stamp.Ref{original}})
}

// importCases stores the links and the quarantines that have been read, and those
// that records stand for, before any of the records is stored.
func (im *importer) importCases(ctx context.Context, records []importLine) error {
	op := im.op
	links, roots := im.links, im.roots
	im.links, im.roots = nil, nil
	if len(links)+len(roots) > 0 {
		if err := op.work.AddLinks(ctx, links); err != nil {
			return err
		}
		if _, err := op.work.Look(ctx); err != nil {
			return err
		}
		if err := op.startRoots(ctx, op.uncovered(roots)); err != nil {
			return err
		}
		op.useCases()
		if err := op.takeOnLowerings(ctx, links); err != nil {
			return err
		}
		im.reflag = true
	}
	var old []*policy.Record
	for _, l := range records {
		r := &l.Record.Stored
		op.Rules.Judge(r)
		r.OldFlag = policy.FlagsAlone(r, im.isOld)
		if r.OldFlag || im.isOld {
			old = append(old, r)
		}
	}
	im.reflag = im.reflag || len(old) > 0
	return op.adopt(ctx, old)
}
