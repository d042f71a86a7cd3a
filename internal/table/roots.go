package table

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
	"github.com/memgate/memgate/trust"
)

// A RootsKey names roots that the hooks are told of together: an id's in all quarantines, or in one lowering.
type RootsKey struct {
	At          stamp.Key
	Containment string
}

// InQuarantines is the Containment of the former.
const InQuarantines = "quarantine"

// RootsByKey returns those of roots that are in this collection, each list in a fixed order.
func (t *Table) RootsByKey(roots []stamp.Root) map[RootsKey][]stamp.Root {
	byKey := map[RootsKey][]stamp.Root{}
	for _, root := range roots {
		key := RootsKey{root.At, InQuarantines}
		if !root.IsQuarantine() {
			key.Containment = "lowering " + root.Lowering.String()
		}
		if t.Rules.Home.Has(root.Source, root.At) {
			byKey[key] = append(byKey[key], root)
		}
	}
	for _, list := range byKey {
		slices.SortFunc(list, func(a, b stamp.Root) int { return strings.Compare(a.String(), b.String()) })
	}
	return byKey
}

// RootsDigest returns what tells one list of an id's roots from another, or "" for none.
func RootsDigest(roots []stamp.Root) string {
	if len(roots) == 0 {
		return ""
	}
	return stamp.Brief("memgate roots", string(packRoots(roots)))
}

func packRoots(roots []stamp.Root) []byte {
	data, _ := json.Marshal(roots) // strings and integers always marshal
	return data
}

// UnpackRoots returns the roots that a Change.Row holds.
func UnpackRoots(data []byte) (roots []stamp.Root, err error) {
	err = json.Unmarshal(data, &roots)
	return roots, err
}

// ChangeRoots calls send, which turns the roots before into those after, unless a hook refuses that.
func (t *Table) ChangeRoots(ctx context.Context, before, after []stamp.Root, send func() error) error {
	call := t.callOf(ctx)
	if !call.WantsChanges() || dryRunOf(ctx) != nil {
		return send()
	}
	was, now := t.RootsByKey(before), t.RootsByKey(after)
	var changes []Change
	for _, key := range policy.Distinct(slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))) {
		if RootsDigest(was[key]) == RootsDigest(now[key]) {
			continue
		}
		change := Change{Identities: t.IdentityCollection, Containment: key.Containment, Before: rootsVersion(was[key]), After: rootsVersion(now[key])}
		if change.Before != nil {
			change.Row = packRoots(was[key])
		}
		changes = append(changes, change)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Before, a.After).ID, cmp.Or(b.Before, b.After).ID), cmp.Compare(a.Containment, b.Containment))
	})
	return call.tell(ctx, changes, send)
}

func rootsVersion(roots []stamp.Root) *Version {
	if len(roots) == 0 {
		return nil
	}
	v := &Version{ID: roots[0].ID, Trust: trust.System, Digest: RootsDigest(roots)}
	for _, root := range roots {
		v.Trust = v.Trust.Min(policy.Limit(root))
	}
	return v
}
