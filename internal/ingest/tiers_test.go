package ingest

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/memgate/memgate/trust"
)

func TestAFileOfTiersAsPeopleSaveIt(t *testing.T) {
	want := tierFile{"ann": trust.Owner, "Lee, Bo": trust.External}
	for _, text := range []string{
		"author,tier\nann,owner\n\"Lee, Bo\",external\n",
		"author;tier\nann;owner\nLee, Bo;external",
		`[{"author": "ann", "tier": "owner"}, {"author": "Lee, Bo", "tier": "external"}]`,
		"\ufeffTeam,Tier ,Author\r\n,,\r\nx, Owner,ann \r\ny,external,\"Lee, Bo\"\r\nz,owner,ann",
		`{"author": "ann", "tier": "owner"}` + "\r\n\r\n" + `{"author": "Lee, Bo", "tier": "external"}`,
	} {
		if got, err := ReadTiers(strings.NewReader(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"":                                     "no records",
		"author,tier\rann,owner\r":             "carriage returns",
		"tier,author\nowner,Lee, Bo":           "line 2 has more columns",
		"author,tier,Tier\nann,owner,external": "twice",
		`{"author": " ann", "tier": "owner"}`:  "space around it",
		"author,tier\nann,boss":                "line 2: unknown trust level",
		"author,tier\nann":                     "line 2 has no tier",
		"author,tier\nann,owner\nann,self":     "line 3 makes",
		"author,tier\nZo\xeb,owner":            "not UTF-8",
		`{"name": "ann", "tier": "trusted"}`:   "line 1 has no author",
	} {
		if _, err := ReadTiers(strings.NewReader(text)); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q gave %v, want %q", text, err, cause)
		}
	}
}
