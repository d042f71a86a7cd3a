// Package containment tests that no sequence of calls sheds a quarantine, and that
// none holds a record which the rule does not.
//
// It makes seeded histories of calls, runs each through memgate's public API and
// through a model that forgets nothing, and compares the two after every step. In
// some histories two processes race request by request, and calls are killed. A
// failure prints the shortest history that still shows it.
//
// The rule is at the top of model_test.go, and check_test.go has what is asserted.
package containment
