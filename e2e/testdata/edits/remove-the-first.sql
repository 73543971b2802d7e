DELETE FROM records WHERE position = (SELECT min(position) FROM records);
