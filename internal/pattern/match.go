package pattern

import (
	"regexp/syntax"
	"unicode/utf8"
)

// Matches reports whether the pattern occurs in text. It runs the program itself, in
// one pass, because package regexp cannot be told what a word is.
func (p *Pattern) Matches(text string) bool {
	seenAt := make([]int, len(p.program.Inst)) // one more than the offset
	var threads, next []uint32
	before := rune(-1)
	for at := 0; ; {
		r, width := utf8.DecodeRuneInString(text[at:])
		if width == 0 {
			r = -1
		}
		holds := emptyBetween(before, r)
		threads = append(threads, uint32(p.program.Start)) //nolint:gosec // an index
		for len(threads) > 0 {
			pc := threads[len(threads)-1]
			threads = threads[:len(threads)-1]
			if seenAt[pc] == at+1 {
				continue
			}
			seenAt[pc] = at + 1
			switch step := &p.program.Inst[pc]; step.Op {
			case syntax.InstMatch:
				return true
			case syntax.InstAlt, syntax.InstAltMatch:
				threads = append(threads, step.Out, step.Arg)
			case syntax.InstCapture, syntax.InstNop:
				threads = append(threads, step.Out)
			case syntax.InstEmptyWidth:
				if syntax.EmptyOp(step.Arg)&^holds == 0 { //nolint:gosec // it holds one
					threads = append(threads, step.Out)
				}
			case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
				if width > 0 && step.MatchRune(r) {
					next = append(next, step.Out)
				}
			case syntax.InstFail:
			}
		}
		if width == 0 {
			return false
		}
		threads, next, before, at = next, threads, r, at+width
	}
}

// emptyBetween returns the tests of no width that hold between two characters. -1 is the text's end.
func emptyBetween(before, after rune) syntax.EmptyOp {
	holds := syntax.EmptyOpContext(before, after) &^ (syntax.EmptyWordBoundary | syntax.EmptyNoWordBoundary)
	if isWord(before) != isWord(after) {
		return holds | syntax.EmptyWordBoundary
	}
	return holds | syntax.EmptyNoWordBoundary
}
