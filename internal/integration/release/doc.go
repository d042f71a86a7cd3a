// Package release tests that what users stored with a release opens whole today.
// A release's own code wrote the golden data, so it never changes: if a test
// here fails, change the code.
//
// The files directly in testdata are from commit e14a6c2. Each backend has a plain
// store and a sealed one, with the same 24 records. The SQLite files are real
// databases. The servers' stores are JSON, so they pin the rows, and not the
// settings of a collection.
//
// testdata/778f73f has a plain and a sealed database for SQLite and for PostgreSQL.
// Each has those 24 records again, a history of conversations, links and holds,
// that history's ledger, and collections that the gateway made. Beside them are
// saved conversations, exports and a keys file.
//
// The programs in testdata/make wrote them, as below. For 778f73f, also set
// MEMGATE_POSTGRES_URL and put pg_dump on PATH. Each run gives other times and digests.
//
//	commit=778f73f release=$(mktemp -d) out=$(mktemp -d)
//	git archive $commit | tar -x -C "$release"
//	cp -R internal/integration/release/testdata/make "$release"
//	(cd "$release" && go run make/records.go make/$commit.go "$out")
package release
