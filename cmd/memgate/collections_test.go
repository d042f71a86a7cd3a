package main

import (
	"strings"
	"testing"
)

func TestCollectionsAreCreatedAndDropped(t *testing.T) {
	c := newCLI(t)
	c.says(2, "distance must be", "collections", "create", "notes", "--distance", "manhattan")
	c.says(2, "memgate's own", "collections", "drop", "memgate_identities")
	c.says(2, "no collection", "collections", "drop", "notes")
	c.exits(0, "collections", "create", "notes", "--dimension", "2")
	c.says(2, "exists already", "collections", "create", "notes")
	c.says(0, "notes", "collections")
	c.says(2, "2", "add", "tea", "--collection", "notes", "--vector", "[1]")
	c.exits(0, "add", "tea", "--collection", "notes", "--vector", "[3,4]")
	c.says(0, `"score":0.2`, "search", "--json", "--collection", "notes", "--vector", "[3,0]")

	c.says(0, "records: 1", "collections", "drop", "notes", "--dry-run")
	c.says(0, "records: 1", "collections", "drop", "notes")
	if listed := c.exits(0, "collections"); strings.Contains(listed, "notes") {
		t.Error(listed)
	}
	c.exits(0, "add", "tea", "--collection", "notes")
}

func TestAKeyIsToldOfFlagsThatDoNotGoTogether(t *testing.T) {
	c, _ := withKeys(t)
	c.says(2, "read-only", "key", "add", "a", "--read-only", "--may-drop")
	c.says(2, "three levels", "key", "add", "a", "--plain-metadata", "--three-levels")
	c.says(0, "write it back as owner", "key", "add", "a", "--max-trust", "owner")
}
