package stamp

import (
	"maps"
	"reflect"
	"time"

	"github.com/memgate/memgate/driver"
)

// Restamp returns the patch that gives e the stamp s, signed by signer. It
// vouches for whatever the row holds.
func (c *Codec) Restamp(e *Entry, s Stamp, signer Signer) driver.Patch {
	return c.patch(e, c.restamped(e, s, signer))
}

// LacksHint reports whether e is intact and a Restamp would mend its hint.
func (e *Entry) LacksHint() bool {
	return e.State == Intact && e.fields[KeySources] != sourcesHint(e.Stamp)
}

func (c *Codec) restamped(e *Entry, s Stamp, signer Signer) map[string]any {
	fields := map[string]any{KeySpill: SpillNothing, KeyExtra: e.extra}
	if e.extra != "" {
		fields[KeySpill] = SpillKeys
		if e.State == Intact {
			fields[KeySpill] = e.fields[KeySpill]
		}
	}
	if e.State != Intact {
		s.Time = time.Now().UnixMilli()
	}
	r := Record{ID: e.ID, Text: e.Text, Metadata: e.Metadata, Stamp: s}
	maps.Copy(fields, c.libraryFields(r, e))
	c.restamp(fields, e, r, signer)
	return fields
}

// restamp is stamp for the fields of a patch to e.
func (c *Codec) restamp(fields map[string]any, e *Entry, r Record, signer Signer) {
	fields[KeySources], fields[KeyExpires] = nil, nil
	c.stamp(fields, r, signer)
	// Another program's value under one of these names is its own to keep.
	for _, key := range []string{c.Layout.Origin, c.Layout.Author} {
		if e.fields[key] != nil && fields[key] == "" {
			delete(fields, key)
		}
	}
	// A first stamp must not write over a quarantine that another process has just set.
	if e.fields[KeyQuarantine] == nil && fields[KeyQuarantine] == "" {
		delete(fields, KeyQuarantine)
	}
}

// Requarantine returns the patch that gives e the quarantine of s. An intact
// stamp is signed again as it was; any other row keeps its digest, so that it is
// neither adopted nor repaired.
func (c *Codec) Requarantine(e *Entry, s Stamp) driver.Patch {
	if e.State == Intact {
		fields := c.restamped(e, s, e.Signer)
		delete(fields, KeySources)
		return c.flagPatch(e, fields)
	}
	fields := map[string]any{c.Layout.Trust: e.label, KeyQuarantine: nil}
	if e.State == Broken {
		fields[KeyRank], fields[KeyQuarantine] = e.rank, ""
	}
	if len(s.Quarantine) > 0 {
		c.hold(fields, s)
	}
	return c.flagPatch(e, fields)
}

// flagPatch is patch, but sends the label and the rank with any new flag. Two
// changes to a flag at the same moment then leave one of them whole, and no mixture.
func (c *Codec) flagPatch(e *Entry, fields map[string]any) driver.Patch {
	p := c.patch(e, maps.Clone(fields))
	for _, key := range []string{c.Layout.Trust, KeyRank} {
		if len(p.Fields) > 0 && fields[key] != nil {
			p.Fields[key] = fields[key]
		}
	}
	return p
}

// patch keeps only the fields that change, so that it cannot undo what another
// process has done to the rest since e was read.
func (c *Codec) patch(e *Entry, fields map[string]any) driver.Patch {
	maps.DeleteFunc(fields, e.has)
	return driver.Patch{ID: e.Row.ID, Under: c.Layout.Metadata, Fields: fields, Was: e.Row.Fields, CompareKeys: c.CompareKeys()}
}

// CompareKeys returns the keys that best show that a row has changed, stamped or not.
func (c *Codec) CompareKeys() []string {
	return []string{KeyDigest, KeyQuarantine, c.Layout.Trust, KeyTime}
}

// Shows reports whether e has all that p sets.
func (e *Entry) Shows(p driver.Patch) bool {
	for key, v := range p.Fields {
		if !e.has(key, v) {
			return false
		}
	}
	return true
}

func (e *Entry) has(key string, v any) bool {
	if n, isInteger := Integer(v); isInteger {
		stored, ok := Integer(e.fields[key])
		return ok && stored == n
	}
	return reflect.DeepEqual(e.fields[key], v)
}
