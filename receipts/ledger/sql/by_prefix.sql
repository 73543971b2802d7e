-- Every character of an id sorts before the tilde.
SELECT position, id, hashes, CAST(record AS BLOB) FROM records
WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id
