DELETE FROM intents WHERE slot = ?
