// Package must ends a test at an error that leaves it nothing to check.
package must

// A Test is a [testing.TB], or a stand-in that collects failures.
type Test interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Succeed ends the test unless err is nil.
func Succeed(t Test, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
