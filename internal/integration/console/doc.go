// Package console tests the console over real stores, and in a real browser.
package console
