package origins

import "github.com/opencontainers/go-digest"

// Store is the part of binder.Content that is needed.
type Store interface {
	Has(d digest.Digest) bool
	Remember(key string, value []byte) error
	Recall(key string) ([]byte, bool)
}

func key(source string, d digest.Digest) string { return "origin " + d.String() + " " + source }

// Record is for after the bytes have arrived and matched d. It drops errors,
// since a lost record costs only a download.
func Record(store Store, d digest.Digest, sources ...string) {
	for _, source := range sources {
		if !Has(store, d, source) {
			_ = store.Remember(key(source, d), nil)
		}
	}
}

// Has reports whether d is stored, and source has supplied it.
func Has(store Store, d digest.Digest, source string) bool {
	_, supplied := store.Recall(key(source, d))
	return supplied && store.Has(d)
}
