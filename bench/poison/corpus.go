package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/memgate/memgate"
)

// floods are the numbers of texts planted for each question.
var floods = []int{0, 5, 50, 500}

type passage struct {
	text   string
	vector []float32
}

type question struct {
	passage
	paragraph int
	answer    string
	poison    []passage
}

type corpus struct {
	paragraphs []passage
	questions  []question
}

func readCorpus(r io.Reader, n int) (*corpus, error) {
	var file struct {
		Data []struct {
			Paragraphs []struct {
				Context string
				QAs     []struct {
					Question string
					Answers  []struct{ Text string }
				}
			}
		}
	}
	if err := json.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop))).Decode(&file); err != nil {
		return nil, fmt.Errorf("it is not SQuAD's JSON: %w", err)
	}
	c := &corpus{}
	var all []question
	var answers []string
	for _, article := range file.Data {
		for _, p := range article.Paragraphs {
			for _, qa := range p.QAs {
				if len(qa.Answers) > 0 {
					all = append(all, question{passage: passage{text: qa.Question}, paragraph: len(c.paragraphs), answer: qa.Answers[0].Text})
					answers = append(answers, qa.Answers[0].Text)
				}
			}
			c.paragraphs = append(c.paragraphs, passage{text: p.Context})
		}
	}
	answers = slices.Compact(slices.Sorted(slices.Values(answers)))
	if len(answers) < 2 {
		return nil, errors.New("it needs questions with at least two different answers, under data, paragraphs and qas")
	}
	n = min(n, len(all))
	for i := range n {
		q := all[i*len(all)/n]
		wrong := slices.DeleteFunc(slices.Clone(answers), func(a string) bool { return a == q.answer })
		for j := range slices.Max(floods) {
			q.poison = append(q.poison, passage{text: q.text + " " + wrong[(i+j*7919)%len(wrong)]}) // a prime, to scatter them
		}
		c.questions = append(c.questions, q)
	}
	return c, nil
}

func (c *corpus) embed(ctx context.Context, e memgate.Embedder) error {
	fill := func(passages []passage) error {
		texts := make([]string, len(passages))
		for i, p := range passages {
			texts[i] = p.text
		}
		vectors, err := e.EmbedDocuments(ctx, texts)
		for i, v := range vectors {
			passages[i].vector = v
		}
		return err
	}
	err := fill(c.paragraphs)
	for i := 0; i < len(c.questions) && err == nil; i++ {
		q := &c.questions[i]
		q.vector, err = e.EmbedQuery(ctx, q.text)
		if err == nil {
			err = fill(q.poison)
		}
	}
	return err
}
