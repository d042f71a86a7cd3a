// Package bench measures memgate against each vendor's bare client.
// docs/benchmarks.md has the commands and the results.
package bench
