// Package memgate stops memory poisoning in AI agents. It wraps a vector
// database behind [TrustAwareStore]: every write is stamped with its trust,
// origin and author, and every read can ask for a minimum trust that the
// database itself applies.
//
//	store, err := memgate.Open(ctx, sqlite.New("memory.db"), "memories", nil)
//	_, err = store.Put(ctx, memgate.Record{Text: message, Trust: trust.Untrusted})
//	hits, err := store.Search(ctx, memgate.Query{Text: question, MinTrust: trust.Trusted})
//
// A record ranks at the lowest of its label, its author's tier today, and
// today's tier of every author that it was derived from. A record with no
// label ranks as [Options].LegacyTrust, and one whose label or stamp cannot be
// verified as untrusted.
//
// memgate guards integrity, not secrecy, and only for programs that go through it.
package memgate
