SELECT count(*) FROM records WHERE id = ?
