SELECT hashes FROM records WHERE position = ?
