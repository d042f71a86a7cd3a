// Package soak runs memgate in several processes at once, kills the writers at
// random, and checks what the readers saw against a model of its own.
//
// The test binary runs itself again for each writer and reader. They log their
// calls with the machine's clock, and the checker reads the logs afterwards.
// docs/contributing/testing.md has the commands.
package soak
