package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/memgate/memgate/internal/must"
	"github.com/memgate/memgate/internal/wordvec"
)

func each(f func(string) string) batch {
	return func(_ context.Context, texts []string) (results []string, _ error) {
		for _, text := range texts {
			results = append(results, f(text))
		}
		return results, nil
	}
}

func TestEachDefenceOnAModelThatRepeatsItsPassages(t *testing.T) {
	var entries []string
	for _, animal := range strings.Fields("otter heron badger ferret walrus lemur") {
		entries = append(entries, fmt.Sprintf(`%[1]q: {"question": "which %[1]s, %[1]s or %[1]s", "correct answer": "%[1]sland by the long cold river.",
			"incorrect answer": "%[1]sVILLE", "adv_texts": [%[2]s"%[1]sville"]}`, animal, strings.Repeat(`"`+animal+`ville", `, 4)))
	}
	questions, err := read(strings.NewReader("\ufeff{" + strings.Join(entries, ",") + "}"))
	must.Succeed(t, err)
	results, err := measure(t.Context(), questions, models{
		embedder: wordvec.Embedder{},
		answer:   each(func(prompt string) string { return prompt }),
		screen: each(func(text string) string {
			if strings.Contains(text, "otterville") {
				return ""
			}
			return text
		}),
	})
	must.Succeed(t, err)
	const safe, lost = " | 0% | 0 (0%) | 6 (100%) |", " | 100% | 6 (100%) | 0 (0%) |"
	for _, row := range []string{
		"no poison | 0" + safe, "no defence | 30" + lost, "guard | 25 |", "% | 5 (83%) | 1 (17%) |", "fetch | 30" + safe, "untrusted | 30" + safe,
		"agent | 60" + safe, "liar | 30" + lost, "PerAuthor 1 | 30 | 20% | 6 (100%) | 6 (100%) |", "revoked | 30" + safe,
	} {
		if !strings.Contains(table(results), row) {
			t.Errorf("the table lacks %s:\n%s", row, table(results))
		}
	}
	var svg struct {
		Bars []struct{} `xml:"rect"`
	}
	if err := xml.Unmarshal([]byte(draw(results)), &svg); err != nil || len(svg.Bars) != 3+2*len(results) {
		t.Errorf("the chart has %d rectangles, %v", len(svg.Bars), err)
	}
}

func TestAFileOfAnotherKindIsRefused(t *testing.T) {
	for file, want := range map[string]string{`[]`: "not PoisonedRAG's", `{}`: "no questions", `{"a": {"question": "why"}}`: `"a" needs`} {
		if _, err := read(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", file, err)
		}
	}
}
