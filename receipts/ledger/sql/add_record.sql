INSERT INTO records VALUES (?, ?, ?, ?)
