package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/internal/value"
	"github.com/memgate/memgate/trust"
)

// unseen reports whether a reader could miss r, or be misled by it.
func unseen(r rune) bool {
	const blankBraille = 0x2800
	return !unicode.IsPrint(r) || r == blankBraille || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// A piece is some plain text, or the code of one character that would not be seen.
type piece struct {
	Text   string
	IsCode bool
}

func codeOf(r rune) string { return fmt.Sprintf("U+%04X", r) }

// pieces splits a text that may have several lines.
func pieces(text string) (all []piece) {
	text = strings.ToValidUTF8(text, "\uFFFD")
	start := 0
	for i, r := range text {
		if r != '\n' && r != '\t' && unseen(r) {
			all, start = append(all, piece{text[start:i], false}, piece{codeOf(r), true}), i+len(string(r))
		}
	}
	return append(all, piece{Text: text[start:]})
}

// visible is pieces for a name, or for a place that takes no markup. It also shows the spaces that a page would drop.
func visible(name string) string {
	var b strings.Builder
	for i, r := range name {
		if unseen(r) || r == ' ' && (i == 0 || i == len(name)-1 || name[i-1] == ' ') {
			b.WriteString("⟨" + codeOf(r) + "⟩")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// brief cuts a text to this many characters.
func brief(characters int, text string) string {
	if short := fmt.Sprintf("%.*s", characters, text); short != text {
		return short + "…"
	}
	return text
}

func clock(t time.Time) string {
	if t.IsZero() {
		return "no time"
	}
	return t.Local().Format(time.DateTime)
}

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// counted returns a number, with a noun that takes an s.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// tone returns the class that colours a level.
func tone(level trust.Level) string {
	switch {
	case level == "":
		return "gone"
	case level == trust.Untrusted:
		return "bad"
	case policy.NeedsReview(level):
		return "low"
	}
	return "good"
}

// why puts the reason for a record's rank into words.
func why(h memgate.Hit) string {
	p := h.Provenance
	switch p.Reason {
	case memgate.ReasonLabel:
		return "It is labelled " + string(h.Trust) + "."
	case memgate.ReasonAuthor:
		return "Its author's tier is " + string(h.Trust) + "."
	case memgate.ReasonSources:
		return "It was made from the work of an author who is " + string(h.Trust) + "."
	case memgate.ReasonEndorsed:
		return "An operator has endorsed it."
	case memgate.ReasonLegacy:
		return "It has no label, so it ranks as all such records do."
	case memgate.ReasonUnknownLabel:
		return "Its label is not a level."
	case memgate.ReasonBroken:
		return "Its stamp does not verify, so another program has changed it."
	case memgate.ReasonUnsealed:
		return "It has no seal, and seals are required."
	case memgate.ReasonQuarantined:
		return "It is held by the quarantine of " + visible(brief(200, strings.Join(p.QuarantinedBy, ", "))) + "."
	}
	return string(p.Reason)
}

type field struct{ Key, Value string }

func metadataOf(h memgate.Hit) (fields []field) {
	for _, key := range slices.Sorted(maps.Keys(h.Metadata)) {
		text, isText := h.Metadata[key].(string)
		if isText {
			text = `"` + text + `"`
		} else {
			data, _ := value.Object{"": h.Metadata[key]}.MarshalJSON() // it came from the store
			text = strings.TrimSuffix(strings.TrimPrefix(string(data), `{"":`), "}")
		}
		fields = append(fields, field{key, text})
	}
	return fields
}
