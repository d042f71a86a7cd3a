package ingest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/memgate/memgate/internal/uuid"
)

// A ResumePoint is where a [Loader] starts to write.
type ResumePoint struct {
	line int
	// key is random for each new run. The ids of lines that have none derive
	// from it, so a batch with an unknown outcome can be written again.
	key string
}

var resumeForm = regexp.MustCompile(`^([1-9][0-9]{0,8}):([A-Z2-7]{26})$`)

// NewResumePoint returns the start of a new run.
func NewResumePoint() ResumePoint { return ResumePoint{1, rand.Text()[:26]} }

// ParseResumePoint reads what [ResumePoint.String] wrote.
func ParseResumePoint(text string) (ResumePoint, error) {
	parts := resumeForm.FindStringSubmatch(text)
	if parts == nil {
		return ResumePoint{}, errors.New("copy the whole LINE:KEY that the stopped run printed")
	}
	line, err := strconv.Atoi(parts[1])
	return ResumePoint{line, parts[2]}, err
}

// String returns the point as LINE:KEY.
func (p ResumePoint) String() string { return fmt.Sprintf("%d:%s", p.line, p.key) }

// idFor covers the text, so that a key used with the wrong file replaces nothing.
func (p ResumePoint) idFor(line int, text string) string {
	return uuid.Named(fmt.Sprintf("%s:%d:%s", p.key, line, text))
}
