package console

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhatWouldNotBeSeenIsShown(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 做 שלום 🍵":      "plain é 做 שלום 🍵",
		"a\u202eb\u2066c":       "a⟨U+202E⟩b⟨U+2066⟩c",
		"\u200b\u00a0\u00ad":    "⟨U+200B⟩⟨U+00A0⟩⟨U+00AD⟩",
		"\u3164\u2800\ufe0f":    "⟨U+3164⟩⟨U+2800⟩⟨U+FE0F⟩",
		"\U000E0041\x00\x1b[2J": "⟨U+E0041⟩⟨U+0000⟩⟨U+001B⟩[2J",
	} {
		var inPieces strings.Builder
		for _, p := range pieces(text) {
			fmt.Fprintf(&inPieces, map[bool]string{true: "⟨%s⟩", false: "%s"}[p.IsCode], p.Text)
		}
		if got := visible(text); got != want || inPieces.String() != want {
			t.Errorf("%q is shown as %q and as %q", text, got, &inPieces)
		}
	}
	if got := visible(" a  b\n"); got != "⟨U+0020⟩a ⟨U+0020⟩b⟨U+000A⟩" {
		t.Errorf("a name's spaces are shown as %q", got)
	}
}

func TestADiffHasBothTexts(t *testing.T) {
	long := strings.Repeat("word ", mostCompared)
	for _, texts := range [][2]string{{"to the card today", " to a wallet today"}, {"gone", ""}, {long + "a", long + "b"}} {
		var before, after strings.Builder
		for _, p := range diff(texts[0], texts[1]) {
			if !p.Added {
				before.WriteString(p.Text)
			}
			if !p.Removed {
				after.WriteString(p.Text)
			}
		}
		if got := [2]string{before.String(), after.String()}; got != texts {
			t.Errorf("%.40q became %.40q", texts, got)
		}
	}
}
