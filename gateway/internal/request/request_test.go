package request

import (
	"strings"
	"testing"
)

func TestOnlyTheNumbersOfVectorsAreFree(t *testing.T) {
	numbers := "[[" + strings.Repeat("0,", maxValues) + "0]]"
	for body, refused := range map[string]bool{
		`{"embeddings":` + numbers + `}`:                              false,
		`{"documents":["` + strings.Repeat(`\",[`, maxValues) + `"]}`: false,
		`{"embeddings":null,"metadatas":` + numbers + `}`:             true,
		`{"where":{"embeddings":` + numbers[1:] + `}`:                 true,
		`{"embeddings":[` + strings.Repeat("[],", maxValues) + `]}`:   true,
		`{"records":[{"vector":` + numbers[1:] + `}`:                  false,
		`{"records":[{"metadata":{"vector":` + numbers[1:] + `}`:      true,
		`{"where":{"a":{"vector":` + numbers[1:] + `}`:                true,
	} {
		if _, err := countValues([]byte(body)); (err != nil) != refused {
			t.Errorf("%.40s: %v", body, err)
		}
	}
}

func FuzzCountValues(f *testing.F) {
	for _, seed := range []string{`{"ids":["a\`, `{"records":[{"vector":[1,2]}]}`, strings.Repeat("[", 100)} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if values, err := countValues(data); err == nil && values > len(data) {
			t.Fatalf("it counts %d values in %d bytes", values, len(data))
		}
	})
}
