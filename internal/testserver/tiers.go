package testserver

import (
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
)

// skipped is set once a test has been left to another command.
var skipped atomic.Bool

func skip(tb testing.TB, why, command string) {
	tb.Helper()
	skipped.Store(true)
	tb.Skipf("this test %s: run %s", why, command)
}

// Main runs a package's tests, and then says how to run those that were skipped.
func Main(m *testing.M) {
	m.Run()
	if skipped.Load() {
		fmt.Println("Some tests were skipped. scripts/test adds the servers and real clients, and scripts/test --long the slowest tests.")
	}
}

// Long reports whether this is the long run, that of scripts/test --long.
func Long() bool { return os.Getenv("MEMGATE_LONG") != "" }

// NeedLong skips the test outside the long run. why completes "this test ...".
func NeedLong(tb testing.TB, why string) {
	tb.Helper()
	if !Long() {
		skip(tb, why+", and MEMGATE_LONG is not set", "scripts/test --long")
	}
}

// NeedRaceDetector skips a test that only repeats others under the race detector, if that is off.
func NeedRaceDetector(tb testing.TB) {
	tb.Helper()
	if !RaceDetector() {
		skip(tb, "repeats others under the race detector, which is off", "scripts/test")
	}
}

// RaceDetector reports whether the race detector is on.
func RaceDetector() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
