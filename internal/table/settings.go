package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/memgate/memgate/driver"
	"github.com/memgate/memgate/internal/identity"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/settings"
	"github.com/memgate/memgate/internal/stamp"
)

// newKeeper returns what holds the table to the collection's stored settings. sample has its first rows.
func (t *Table) newKeeper(d driver.Driver, sample []driver.Row) *settings.Keeper {
	own := settings.Own{
		Name: t.Name, Place: within(t.Info.Namespace, cmp.Or(t.Info.Place, t.rows.FullName(t.Name))),
		Identities: t.IdentityCollection, IdentitiesPlace: within(t.identityRows.Info.Namespace, t.IdentityCollection),
		Layout: t.Codec.Layout, Vector: t.Info.Vector, Distance: t.Info.Distance,
		HasEmbedder: t.Embedder != nil, Model: t.Model,
		Signer: signerID(t.Keys.Current()), RequiresSeals: t.Rules.Seals,
	}
	for _, key := range t.Keys {
		if key.Keyed() {
			own.Keys = append(own.Keys, key.KeyID())
		}
	}
	return settings.NewKeeper(d, settings.Config{
		Own: own, Refresh: t.IdentityRefresh, Records: t.recordsSay(sample), Tiers: t.tiersSay,
		Exists: func(ctx context.Context) (bool, error) {
			found, err := t.Describe(ctx)
			return found.Exists, err
		},
		Warn: func(message string, cause error) {
			t.Logger.Warn("memgate: "+message, "collection", t.Name, "cause", cause.Error())
		},
	})
}

func within(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

func signerID(s stamp.Signer) string { return cmp.Or(s.KeyID(), settings.NoKey) }

// recordsSay goes by most of the rows, so that no one record decides.
func (t *Table) recordsSay(sample []driver.Row) settings.Evidence {
	found := settings.Evidence{Kinds: map[settings.Kind]bool{}}
	against, otherModel := 0, 0
	for _, row := range sample {
		e := t.Codec.Decode(row)
		if e.State == stamp.Unknown && t.misfit == nil { // which a native filter may hide before any read meets it
			t.warnOfUnknownLabel(e)
		}
		if e.Model == t.Model {
			otherModel--
		} else if e.Model != "" && t.Model != "" {
			otherModel++
		}
		switch {
		case e.State != stamp.Intact && e.State != stamp.Broken:
		case t.Rules.WhyUnverified(&e.Stored) != "":
			against++
		default:
			against--
			found.Signers = append(found.Signers, signerID(e.Signer))
		}
		found.Kinds[t.KindOf(row.Vector)] = true
	}
	found.Signers = policy.Distinct(found.Signers)
	found.Disagrees, found.OtherModel = against > 0 || t.misfit != nil, otherModel > 0
	return found
}

// KindOf says how a record with this vector is found.
func (t *Table) KindOf(vector []float32) settings.Kind {
	if len(vector) == 0 && t.Info.Keywords {
		return settings.ByKeyword
	}
	return settings.ByVector
}

func (t *Table) tiersSay(ctx context.Context) (found settings.Evidence, _ error) {
	claims, err := t.Identities.Sample(ctx, sampleSize)
	against := 0
	for _, c := range claims {
		if t.Rules.Believes(c.Intact, c.Signer.Keyed()) {
			against--
			found.Signers = append(found.Signers, signerID(c.Signer))
		} else if c.Intact || c.OtherKey {
			against++
		}
	}
	found.Disagrees = against > 0
	return found, err
}

// Agree returns a mismatch unless this process is set up as the collection's settings say.
func (t *Table) Agree(ctx context.Context) error {
	_, err := t.agree(ctx)
	return err
}

func (t *Table) agree(ctx context.Context) (settings.Stored, error) {
	stored, err := t.Settings.Check(ctx)
	if err == nil && stored.Identities.Exist {
		t.Identities.Expect()
	}
	return stored, err
}

// agreedTiers returns what load does, if this process agrees with the settings.
func (t *Table) agreedTiers(ctx context.Context, load func(context.Context) (*identity.Tiers, error)) (*identity.Tiers, error) {
	stored, err := t.agree(ctx)
	if err != nil {
		return nil, err
	}
	tiers, err := load(ctx)
	if err == nil && !tiers.IsEmpty() {
		err = t.Settings.CheckTiers(ctx, stored)
	}
	return tiers, err
}

// useOf returns what a plan shows of this process's settings.
func (b *Batch) useOf(plan Plan) settings.Use {
	use := plan.Use
	for _, e := range plan.Edits {
		use.HasRows = use.HasRows || e.kind == put || b.Stored[e.RowID()] != nil
		if e.kind == put {
			use.Signers = b.addSigner(use.Signers, b.Codec.DigestOf(e.row))
		}
	}
	return use
}

// note stores the settings that a change shows. The hooks have allowed it, and it is about to be sent.
func (t *Table) note(ctx context.Context, use settings.Use) error {
	if !use.HasRows {
		return nil
	}
	if err := t.Settings.Note(ctx, use); err != nil {
		return err
	}
	return t.NoteIdentities(ctx)
}

// NoteIdentities stores that the identities exist, once this process has seen them.
func (t *Table) NoteIdentities(ctx context.Context) error {
	if !t.Identities.Expected() || t.Settings.Known().Identities.Exist || dryRunOf(ctx) != nil {
		return nil
	}
	return t.Settings.NoteIdentities(ctx)
}

// addSigner adds the one that a digest names, if this process believes it.
func (t *Table) addSigner(signers []string, digest string) []string {
	signer, known := t.Keys.Named(digest)
	if id := signerID(signer); t.Rules.Believes(known, signer.Keyed()) && !slices.Contains(signers, id) {
		return append(signers, id)
	}
	return signers
}

// StoreID returns what tells this collection from all others that may share a ledger: the
// database's id, a slash, and the collection's place in it. It is empty while that is not known.
func (t *Table) StoreID() string {
	if id := t.Settings.Known().Database.ID; id != "" {
		return id + "/" + t.Settings.Place
	}
	return ""
}
