package main

import (
	"slices"
	"strings"
	"testing"
)

func TestWhereCannotTestTrust(t *testing.T) {
	for _, key := range []string{"trust", "gate"} {
		c := newCLI(t)
		c.flags = append(c.flags, "--layout", "trust="+key)
		c.exits(0, "identity", "set", "eve", "owner")
		c.exits(0, "add", "poison", "--id", "poison", "--author", "eve", "--trust", "owner")
		c.exits(0, "identity", "set", "eve", "untrusted")
		for _, where := range []string{
			`{"` + key + `":"owner"}`, `{"` + strings.ToUpper(key) + `":"owner"}`, `{"$or":[{"n":1},{"` + key + `":{"$ne":"untrusted"}}]}`,
		} {
			for _, command := range [][]string{
				{"list"}, {"count"}, {"search", "poison"}, {"export"}, {"delete"}, {"quarantine"}, {"release"}, {"relabel", "owner"}, {"endorse", "owner"},
			} {
				c.says(2, "use --min-trust", slices.Concat(command, []string{"--where", where})...)
			}
		}
		c.finds("poison=untrusted", "list")
	}
}

func TestWhereCanTestAUsersOwnTrustKey(t *testing.T) {
	c := newCLI(t)
	c.flags = append(c.flags, "--layout", "trust=gate")
	c.exits(0, "add", "the deed", "--id", "deed", "--metadata", `{"trust":"Smith Family"}`)
	c.finds("deed=trusted", "list", "--where", `{"trust":"Smith Family"}`)
}
