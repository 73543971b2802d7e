INSERT INTO records SELECT position + 1, 'copy', hashes, record FROM records ORDER BY position DESC LIMIT 1;
