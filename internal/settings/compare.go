package settings

import (
	"cmp"
	"errors"
	"slices"

	"github.com/memgate/memgate/internal/backend"
)

// The names of the settings.
const (
	NameSetting       = "name"
	IdentitiesSetting = "identities"
	LayoutSetting     = "layout"
	DistanceSetting   = "distance"
	ModelSetting      = "model"
	SealsSetting      = "seals"
	TiersSetting      = "tiers"
)

// LostKeys is no setting. Adopting it gives up the seal keys that the process lacks.
const LostKeys = "lost-keys"

// Names lists the settings.
var Names = []string{NameSetting, IdentitiesSetting, LayoutSetting, DistanceSetting, ModelSetting, SealsSetting, TiersSetting}

// A Setting is one of them, as the database and a process have it.
type Setting struct {
	Name, Stored, Own string
	// Cure says what to do if the two disagree, and is empty if they agree.
	Cure string
}

// Err returns the mismatch, if s is one.
func (s Setting) Err() error {
	if s.Cure == "" {
		return nil
	}
	return backend.Mismatch("the setting %q is %.200q in the database, and %.200q here: %s", s.Name, s.Stored, s.Own, s.Cure)
}

// An Allowance is a disagreement that a call is there to end.
type Allowance struct {
	Model    bool // it embeds the records again
	Unsealed bool // it seals those that have no seal
}

// compare returns the collection's settings. One that has not been stored agrees with anything.
func (o Own) compare(c Collection, allowed Allowance) []Setting {
	exact := func(name, stored, own, cure string) Setting {
		if stored == "" || stored == own {
			return Setting{name, stored, own, ""}
		}
		return Setting{name, stored, own, cure + ". If this process is right, run memgate settings adopt " + name}
	}
	v := c.Vectors[o.Vector]
	model := Setting{Name: ModelSetting, Stored: v.model(), Own: cmp.Or(o.vector().model(), "no embedder")}
	if o.HasEmbedder && !allowed.Model {
		model.Cure = v.cureFor(o.vector())
	}
	return []Setting{
		exact(NameSetting, c.Name, o.Name, "the backend keeps both names in one place, so use the first, or choose another"),
		exact(IdentitiesSetting, c.Identities, o.Identities, "set Options.IdentityCollection to the first"),
		exact(LayoutSetting, c.Layout, o.layout(), "give the Options.Layout that the other processes have"),
		exact(DistanceSetting, v.Distance, o.Distance, "set Options.Distance to the first"),
		model,
		o.compareSeals(SealsSetting, c.Seals, allowed),
	}
}

// cureFor says what to do if records like other cannot join those of v.
func (v Vector) cureFor(other Vector) string {
	switch {
	case v.Kind == ByKeyword && other.Kind == ByVector:
		return "a search by vector cannot find the collection's records, so go without an embedder and vectors, or run memgate reembed"
	case v.Kind == ByVector && other.Kind == ByKeyword:
		return "a search by vector could not find a record with none, so give each a vector, or set Options.Embedder"
	case v.Model != "" && other.Model != "" && v.Model != other.Model:
		return "vectors of two models cannot be compared, so use the first, or move the collection to the second with memgate reembed. " +
			"If they are two names for one model, run memgate settings adopt model"
	}
	return ""
}

func (o Own) compareSeals(name string, s Seals, allowed Allowance) Setting {
	setting := Setting{Name: name, Stored: s.String(), Own: Seals{o.Keys, o.RequiresSeals}.with(false, o.Signer).String()}
	switch {
	case slices.ContainsFunc(s.Signers, o.lacks):
		setting.Cure = "give all of those keys in Options.SealKeys, and drop one only after memgate reseal"
	case s.Required && o.Signer == NoKey:
		setting.Cure = "other processes would not believe what this one writes, so set Options.SealStage to required"
	case !o.RequiresSeals || !slices.Contains(s.Signers, NoKey) || allowed.Unsealed:
	case len(s.Signers) == 1:
		setting.Cure = "what has no seal would rank untrusted, so leave out Options.SealKeys. To turn seals on, go through Options.SealStage accepted and written, and run memgate reseal --unkeyed"
	default:
		setting.Cure = "what has no seal would rank untrusted, so set Options.SealStage to written until memgate reseal --unkeyed has run"
	}
	return setting
}

func (o Own) lacks(signer string) bool { return signer != NoKey && !slices.Contains(o.Keys, signer) }

// adoptSeals returns s as o would have it. It gives up no key, since all that the key has sealed would rank untrusted.
func (o Own) adoptSeals(s Seals) (Seals, error) {
	if slices.ContainsFunc(s.Signers, o.lacks) {
		return s, backend.Invalid("the seals are %q, and this process lacks one of those keys: give it in Options.SealKeys. "+
			"If it is lost for good, adopt %s, after which all that it has sealed ranks untrusted", s, LostKeys)
	}
	return Seals{Signers: o.withoutLost(s).Signers, Required: o.RequiresSeals}, nil
}

// withoutLost returns s without the signers that o does not believe.
func (o Own) withoutLost(s Seals) Seals {
	kept := slices.DeleteFunc(slices.Clone(s.Signers), func(id string) bool { return o.lacks(id) || id == NoKey && o.RequiresSeals })
	return Seals{Signers: kept}.with(o.RequiresSeals, o.Signer)
}

func mismatches(all []Setting) (err error) {
	for _, s := range all {
		err = errors.Join(err, s.Err())
	}
	return err
}

// adopt gives one of the settings in s the value that o has.
func (o Own) adopt(s *Stored, name string) (err error) {
	c := &s.Collection
	v := c.Vectors[o.Vector]
	switch name {
	case NameSetting:
		c.Name = o.Name
	case IdentitiesSetting:
		c.Identities = o.Identities
	case LayoutSetting:
		c.Layout = o.layout()
	case DistanceSetting:
		v.Distance = o.Distance
	case ModelSetting:
		v = Vector{Distance: v.Distance, Kind: o.vector().Kind, Model: o.Model}
	case SealsSetting:
		c.Seals, err = o.adoptSeals(c.Seals)
	case TiersSetting:
		s.Identities.Seals, err = o.adoptSeals(s.Identities.Seals)
	case LostKeys:
		c.Seals, s.Identities.Seals = o.withoutLost(c.Seals), o.withoutLost(s.Identities.Seals)
	}
	c.setVector(o.Vector, v)
	return err
}
