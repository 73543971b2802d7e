PRAGMA busy_timeout = 30000;
PRAGMA synchronous = FULL;
-- On macOS, a plain fsync leaves data in the drive's cache.
PRAGMA fullfsync = ON;
-- The ledger chooses when to fold the write-ahead log into the database.
PRAGMA wal_autocheckpoint = 0;
PRAGMA journal_size_limit = 1048576;
