INSERT INTO intents VALUES (?, ?)
