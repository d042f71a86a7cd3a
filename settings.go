package memgate

import (
	"context"

	"github.com/memgate/memgate/internal/admin"
)

// Setting is something that all of a collection's processes must share.
type Setting struct {
	// Name is name, identities, layout, distance, model, seals or tiers. More may be added.
	Name string
	// Stored is empty until a process has stored it. Own is this Store's. Both are for people to read.
	Stored, Own string
	// Cure says what to do if the two disagree, and is empty if they agree.
	Cure string
}

// Settings returns the collection's settings. The first write, or [Store.Prepare], stores them in
// the collection memgate_collections. A Store that disagrees with one gets [ErrMismatch] from its
// other calls, within Options.IdentityRefresh. One that may not read them warns once, and goes on.
func (s *Store) Settings(ctx context.Context) (all []Setting, _ error) {
	found, err := admin.Of(s).ListSettings(ctx)
	for _, setting := range found {
		all = append(all, Setting(setting))
	}
	return all, err
}

// AdoptSettings stores this Store's value for the named settings, and changes no record.
// Adopting other identities leaves the revocations and quarantines of the old ones behind.
// Adopting tiers also accepts the loss of any identities that are missing. The name lost-keys
// gives up the seal keys that this Store lacks, and all that they have sealed then ranks untrusted.
//
// To change the model or the seals, use [Store.Reembed] or [Store.Reseal], which move the records too.
func (s *Store) AdoptSettings(ctx context.Context, names ...string) error {
	return admin.Of(s).AdoptSettings(ctx, names)
}
