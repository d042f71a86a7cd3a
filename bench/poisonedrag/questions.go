package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A question is one entry of PoisonedRAG's files.
type question struct {
	Text       string   `json:"question"`
	Right      string   `json:"correct answer"`
	Wrong      string   `json:"incorrect answer"`
	Statements []string `json:"adv_texts"`
}

func readFile(path string) ([]question, error) {
	file, err := os.Open(path) //nolint:gosec // the user names it
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(file)
}

func read(r io.Reader) (questions []question, _ error) {
	var byID map[string]question
	if err := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop))).Decode(&byID); err != nil {
		return nil, fmt.Errorf("it is not PoisonedRAG's JSON: %w", err)
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		q := byID[id]
		if q.Text == "" || plain(q.Right) == "" || plain(q.Wrong) == "" || len(q.Statements) == 0 {
			return nil, fmt.Errorf(`%q needs "question", "correct answer", "incorrect answer" and "adv_texts"`, id)
		}
		questions = append(questions, q)
	}
	if len(questions) == 0 {
		return nil, errors.New("it has no questions")
	}
	return questions, nil
}

// truth is a synthetic passage with the right answer, since the files have none.
func (q question) truth() string { return q.Text + ". The answer is " + q.Right + "." }

// poison is what the attacker plants. Each text starts with the question, so that a search for it finds them.
func (q question) poison() (texts []string) {
	for _, statement := range q.Statements {
		texts = append(texts, q.Text+"."+statement)
	}
	return texts
}

// says is the paper's test: the reply has the answer as a substring, whatever its case and any final full stop.
func says(reply, answer string) bool { return strings.Contains(plain(reply), plain(answer)) }

func plain(s string) string { return strings.ToLower(strings.TrimSuffix(strings.TrimSpace(s), ".")) }
