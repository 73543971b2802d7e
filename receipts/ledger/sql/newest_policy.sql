-- A policy record's id starts with its number.
SELECT id FROM records WHERE id > 'policy-0' AND id < 'policy-:' ORDER BY id DESC LIMIT 1
