package policy

// Source gives the bytes that Digest is of. They must not be changed.
func (t Text) Source() []byte { return t.source }
