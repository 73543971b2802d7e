SELECT substr(hashes, 1, 32) FROM records WHERE position = ?
