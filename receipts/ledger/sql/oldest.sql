SELECT position, id, hashes, CAST(record AS BLOB) FROM records ORDER BY position
