package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/memgate/memgate/internal/uuid"
)

// A resumePoint is where add --file starts to write.
type resumePoint struct {
	line int
	// key is random for each new run. The ids of lines that have none derive
	// from it, so a batch with an unknown outcome can be written again.
	key string
}

var resumeForm = regexp.MustCompile(`^([1-9][0-9]{0,8}):([A-Z2-7]{26})$`)

func newResumePoint() resumePoint { return resumePoint{1, rand.Text()[:26]} }

func parseResumePoint(text string) (resumePoint, error) {
	parts := resumeForm.FindStringSubmatch(text)
	if parts == nil {
		return resumePoint{}, errors.New("copy the whole LINE:KEY that the stopped run printed")
	}
	line, err := strconv.Atoi(parts[1])
	return resumePoint{line, parts[2]}, err
}

func (p resumePoint) String() string { return fmt.Sprintf("%d:%s", p.line, p.key) }

// idFor covers the text, so that a key used with the wrong file replaces nothing.
func (p resumePoint) idFor(line int, text string) string {
	return uuid.Named(fmt.Sprintf("%s:%d:%s", p.key, line, text))
}
