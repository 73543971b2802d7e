SELECT receipt FROM intents WHERE slot = ?
