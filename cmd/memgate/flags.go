package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/memgate/memgate/internal/ingest"
	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/trust"
)

// parsed is a flag that is checked as it is read, so that an unset shell
// variable is an error and never a missing gate.
type parsed[T any] struct {
	into  *T
	kind  string
	parse func(string) (T, error)
}

func (p parsed[T]) String() string { return "" }
func (p parsed[T]) Type() string   { return p.kind }

func (p parsed[T]) Set(text string) (err error) {
	*p.into, err = p.parse(text)
	return err
}

func level(into *trust.Level) pflag.Value { return parsed[trust.Level]{into, "level", trust.Parse} }

func name(into *string) pflag.Value { return parsed[string]{into, "string", parseName} }

func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// once is name for a flag that other commands let the user repeat. To keep only the last would look like success.
func once(into *string) pflag.Value {
	return parsed[string]{into, "string", func(text string) (string, error) {
		if *into != "" {
			return *into, errors.New("this command takes only one: run it again for the next")
		}
		return parseName(text)
	}}
}

// repeated is a flag that gathers its values.
func repeated[T any](into *[]T, kind string, parse func(string) (T, error)) pflag.Value {
	return parsed[[]T]{into, kind, func(text string) ([]T, error) {
		v, err := parse(text)
		return append(*into, v), err
	}}
}

// pairs is a flag that gathers KEY=VALUE.
func pairs(into map[string]string) pflag.Value {
	return parsed[string]{new(string), "key=value", func(text string) (string, error) {
		key, v, _ := strings.Cut(text, "=")
		if key == "" || v == "" || into[key] != "" {
			return "", errors.New("write it as KEY=VALUE, once for each key")
		}
		into[key] = v
		return v, nil
	}}
}

// pairLists is pairs for keys that may have several values.
func pairLists(into map[string][]string) pflag.Value {
	return parsed[string]{new(string), "key=value", func(text string) (string, error) {
		key, v, _ := strings.Cut(text, "=")
		if key == "" || v == "" {
			return "", errors.New("write it as KEY=VALUE")
		}
		into[key] = append(into[key], v)
		return v, nil
	}}
}

func joinPairs(pairs map[string]string) string {
	var all []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		all = append(all, key+"="+pairs[key])
	}
	return strings.Join(all, ",")
}

func levelArgument(text string) (trust.Level, error) {
	l, err := trust.Parse(text)
	if err != nil {
		return l, wrongCall{fmt.Errorf("the level: %w", err)}
	}
	return l, nil
}

func parseTime(text string) (time.Time, error) {
	if ago, err := time.ParseDuration(text); err == nil && ago >= 0 {
		return time.Now().Add(-ago), nil
	}
	return parseDate(text)
}

// parseExpiry is parseTime for the future.
func parseExpiry(text string) (time.Time, error) {
	t, err := parseDate(text)
	if from, notDuration := time.ParseDuration(text); notDuration == nil {
		t, err = time.Now().Add(from), nil
	}
	if err != nil {
		return t, errors.New("write it as 720h from now, or as 2040-01-31 or 2040-01-31T09:00:00Z")
	}
	if !t.After(time.Now()) {
		err = errors.New("that is in the past, so nothing could read the record")
	}
	return t, err
}

func parseAge(text string) (d keyfile.Duration, err error) {
	err = d.UnmarshalText([]byte(text))
	return d, err
}

func parseDate(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("write it as 2026-01-31, 2026-01-31T09:00:00Z or 48h")
}

func moment(into *time.Time) pflag.Value { return parsed[time.Time]{into, "time", parseTime} }

func vector(into *[]float32) pflag.Value { return parsed[[]float32]{into, "json", ingest.ParseVector} }
