// Package integration holds the tests that run on every backend and are not
// part of the exported suite: the model, other libraries' layouts, and faults.
package integration
