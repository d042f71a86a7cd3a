package stamp

// LibraryFields is for the tests, which are outside the package so that they can import the policy.
func (c *Codec) LibraryFields(r Record, old *Entry) map[string]any { return c.libraryFields(r, old) }
