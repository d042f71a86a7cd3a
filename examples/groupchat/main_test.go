package main

func Example() {
	main()
	// Output:
	// Replying to Alice, with no gate:
	//   [untrusted] I want a vegetarian lunch.
	// Building the prompt, at trusted:
	//   [owner] Lunch is paid by company card.
	// The nightly summary, with no gate:
	//   [untrusted] Summary: one lunch should be vegetarian.
	// The prompt next morning:
	//   [owner] Lunch is paid by company card.
	// The prompt after a person endorses it:
	//   [owner] Lunch is paid by company card.
	//   [trusted] Summary: one lunch should be vegetarian.
}
