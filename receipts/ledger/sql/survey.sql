SELECT
  (SELECT group_concat(sql || ';' || char(10), '' ORDER BY name) FROM sqlite_schema),
  (SELECT count(*) FROM head),
  (SELECT count(*) FROM intents)
