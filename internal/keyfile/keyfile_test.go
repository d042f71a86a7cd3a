package keyfile

import (
	"reflect"
	"strings"
	"testing"
)

// version1 is golden: the token is mg_TOKEN.
const version1 = `{
  "version": 1,
  "keys": [
    {
      "name": "bot",
      "hash": "sha256:0ad93fc1a071a2f6063a0a5f826ee8020872baaeff0c27bd429a831daac696b6",
      "author": "key:bot",
      "origin": "desk",
      "min_trust": "trusted",
      "max_trust": "owner",
      "scope": {
        "tenant": "acme"
      },
      "read_only": true,
      "three_levels": true,
      "collections": [
        "support*"
      ]
    }
  ]
}
`

func TestVersion1ReadsAndWritesTheSame(t *testing.T) {
	want := []Key{{
		Name: "bot", Hash: Hash("mg_TOKEN"), Author: "key:bot", Origin: "desk", MinTrust: "trusted", MaxTrust: "owner",
		Scope: map[string]string{"tenant": "acme"}, ReadOnly: true, ThreeLevels: true, Collections: []string{"support*"},
	}}
	for _, text := range []string{version1, "\ufeff" + strings.ReplaceAll(version1, "\n", "\r\n"), "\xff\xfe" + strings.Join(strings.Split(version1, ""), "\x00") + "\x00"} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
	if data, err := Format(want); err != nil || string(data) != version1 {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestAFileInDoubtGivesNoKey(t *testing.T) {
	for want, text := range map[string]string{
		`unknown field "readonly"`: strings.Replace(version1, "read_only", "readonly", 1),
		"min_trust and max_trust":  strings.Replace(version1, `"min_trust": "trusted",`, "", 1),
		"its hash":                 strings.Replace(version1, "sha256:", "", 1),
		"no author":                strings.Replace(version1, "key:bot", "", 1),
		"no collections":           strings.Replace(version1, `"support*"`, "", 1),
		"nor a pattern":            strings.Replace(version1, "support*", "support[", 1),
		"upgrade":                  strings.Replace(version1, `"version": 1`, `"version": 2, "more": 1`, 1),
		"one object":               version1 + version1,
		"unexpected EOF":           version1[:200],
		"not JSON":                 "",
		"not UTF-8":                "{\"\xe9",
	} {
		if keys, err := Parse([]byte(text)); keys != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v, want %s", keys, err, want)
		}
	}
}
