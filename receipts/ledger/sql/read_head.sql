SELECT size, edge, checkpoint, intents, seal,
  (SELECT coalesce(max(position) + 1, 0) FROM records)
FROM head WHERE one = 1
