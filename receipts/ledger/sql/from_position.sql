SELECT position, id, hashes, CAST(record AS BLOB) FROM records
WHERE position >= ? ORDER BY position LIMIT ?
