SELECT CAST(record AS BLOB) FROM records
WHERE position >= ? AND position < ? ORDER BY position
