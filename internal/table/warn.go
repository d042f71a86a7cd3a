package table

import (
	"sync"
	"time"

	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/stamp"
)

const warnEvery = time.Minute

// OtherKeyAdvice ends a warning about rows that another process has sealed.
const OtherKeyAdvice = "sealed with a key that this process lacks, so they rank untrusted: check Options.SealKeys"

// warnings remembers when each message was last logged.
type warnings struct {
	mu   sync.Mutex
	last map[string]time.Time
}

// Warn logs a constant message, unless it has done so within the last minute.
func (t *Table) Warn(message string, attrs ...any) {
	w := &t.warnings
	w.mu.Lock()
	due := time.Since(w.last[message]) >= warnEvery
	if due {
		w.last[message] = time.Now()
	}
	w.mu.Unlock()
	if due {
		t.Logger.Warn("memgate: "+message, append([]any{"collection", t.Name}, attrs...)...)
	}
}

// LacksKeyOf reports whether e is sealed with a key that this process does not have.
func (t *Table) LacksKeyOf(e *stamp.Entry) bool { return t.Keys.Lacks(e.Field(stamp.KeyDigest)) }

// warnIfUnverified gives the likely cause when a read has dropped a record for its stamp.
func (t *Table) warnIfUnverified(e *stamp.Entry) {
	switch why := t.Rules.WhyUnverified(&e.Stored); {
	case why == policy.Broken && t.LacksKeyOf(e):
		t.Warn("a read dropped records that are "+OtherKeyAdvice, "id", e.ID)
	case why == policy.Broken:
		t.Warn("a read dropped records whose stamp is broken: another program has probably changed them; run memgate audit", "id", e.ID)
	case why == policy.UnknownLabel:
		t.warnOfUnknownLabel(e)
	case why == policy.Unsealed:
		t.Warn("a read dropped records with no seal: a writer may lack the key, or the move to seals is not finished; run memgate audit", "id", e.ID)
	}
}

func (t *Table) warnOfUnknownLabel(e *stamp.Entry) {
	t.Warn("some records rank untrusted because their label is not a level: if the key means something else in this collection, "+
		"name another in Layout.Trust, as with --layout trust=KEY; or else run memgate audit", "key", t.Codec.Layout.Trust, "id", e.ID)
}

// warnIfOtherModel is for a collection whose model has not been stored, or a process that may not read it.
func (t *Table) warnIfOtherModel(e *stamp.Entry) {
	if t.Model != "" && e.Model != "" && e.Model != t.Model {
		t.Warn("some records were embedded by another model, so searches compare unlike vectors: go back to it, or run memgate reembed",
			"stored", e.Model, "embedder", t.Model)
	}
}

func (t *Table) adviseIndexes() {
	t.indexAdvice.Do(func() {
		if indexed := t.Info.Indexed; indexed != nil && !indexed(t.Codec.Layout.Metadata, stamp.KeyRank) {
			t.Logger.Warn("memgate: the gate's fields have no index, so reads may be slow; run Store.Prepare", "collection", t.Name)
		}
	})
}
