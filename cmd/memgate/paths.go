package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// expandHome expands a leading ~, which a shell leaves after sqlite: or =, and an MCP client anywhere.
func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[1:]), err
}

func openPath(path string) (*os.File, error) {
	path, err := expandHome(path)
	if err != nil {
		return nil, err
	}
	return os.Open(path) //nolint:gosec // the operator names the file
}

// openFile opens a file that the operator names, where - is standard input.
func (a *app) openFile(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.in), nil
	}
	f, err := openPath(path)
	if err != nil {
		return nil, wrongCall{err}
	}
	if info, err := f.Stat(); err == nil && info.IsDir() {
		defer f.Close()
		return nil, wrong("%s is a directory: name a file", path)
	}
	return f, nil
}

// noteIfCreated returns a function that prints the whole path of a file, if it has come to exist meanwhile.
func (a *app) noteIfCreated(path string) func() {
	_, before := os.Stat(path)
	return func() {
		whole, err := filepath.Abs(path)
		if _, after := os.Stat(path); before != nil && after == nil && err == nil {
			a.note("created %s", whole)
		}
	}
}
