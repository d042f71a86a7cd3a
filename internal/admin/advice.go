package admin

import (
	"cmp"
	"fmt"

	"github.com/memgate/memgate/internal/table"
	"github.com/memgate/memgate/trust"
)

func (u *auditor) nextSteps(r Audit) []string {
	next := []string{}
	advise := func(when bool, advice string) {
		if when {
			next = append(next, advice)
		}
	}
	wantsVectors := r.Vectorless < r.Records || u.Embedder != nil
	advise(r.Records == 0, "The collection is empty or missing: check --store and --collection.")
	advise(r.Legacy > 0, "Review the legacy records (list --legacy), label them (relabel LEVEL --legacy), and then use --legacy-trust untrusted.")
	advise(u.otherKey > 0, fmt.Sprintf("%d records look broken because they are sealed with a key that is not in MEMGATE_SEAL_KEYS. Give that key before you change anything.", u.otherKey))
	advise(r.Unknown+r.Broken > 0 && u.otherKey == 0, "Review what has an unknown label or a broken stamp (list --broken), and endorse or delete it.")
	advise(r.Unsealed > 0, "If seals have just been turned on, go back to --seal-stage written and take in the old records (reseal --unkeyed). If not, someone wrote round memgate.")
	advise(r.Quarantined > 0, "Review the quarantine (list --quarantined). Delete what is poison, and release only a false alarm.")
	advise(r.UnsealedLinks > 0, fmt.Sprintf("%d rows of links or quarantines have no valid seal, and are followed all the same. "+
		"Unless they are from before the seals or an older key (reseal), someone wrote round memgate.", r.UnsealedLinks))
	advise(r.Vectorless > 0 && wantsVectors, "A search by vector cannot find the records with no vector: give them one (reembed).")
	advise(u.unclassified > 0, "Give tiers to the authors you know (identity set AUTHOR TIER).")
	return next
}

// SealAudit says how far the move to seals has come.
type SealAudit struct {
	Stage table.SealStage `json:"stage"` // of this process, or off
	// SafeNext is empty at the last stage, and while the next one would lower something.
	SafeNext table.SealStage `json:"safe_next"`
	Advice   []string        `json:"advice"`
}

func (u *auditor) sealAudit(r Audit) SealAudit {
	s := SealAudit{Stage: cmp.Or(u.SealStage, "off"), Advice: []string{}}
	say := func(format string, args ...any) { s.Advice = append(s.Advice, fmt.Sprintf(format, args...)) }
	switch {
	case u.SealStage == table.SealsRequired:
	case u.SealStage == "":
		s.SafeNext = table.SealsAccepted
		say("To turn them on, the stage accepted is safe next: give each process MEMGATE_SEAL_KEYS and --seal-stage accepted.")
	case u.SealStage == table.SealsAccepted:
		s.SafeNext = table.SealsWritten
		say("The stage written is safe next, once every process is at accepted.")
	case u.recordsToSeal+u.authorsToSeal == 0 && u.Settings.Known().MayLackSeals():
		say("Everything has a seal. Once every process is at written, run reseal --unkeyed to store that, and the stage required is safe next.")
	case u.recordsToSeal+u.authorsToSeal == 0:
		s.SafeNext = table.SealsRequired
		say("The stage required is safe next, once every process is at written and every collection's audit says so.")
	default:
		say("The stage required is not safe yet: %d records and %d authors have no seal. Once every process is at written, run:", u.recordsToSeal, u.authorsToSeal)
		if r.Legacy > 0 {
			say("  relabel LEVEL --legacy")
		}
		for _, l := range trust.Levels() {
			if r.Unstamped[l] > 0 {
				say("  relabel %s --unstamped %[1]s", l)
			}
		}
		say("  reseal --unkeyed")
	}
	return s
}
