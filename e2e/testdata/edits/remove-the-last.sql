DELETE FROM records WHERE position = (SELECT max(position) FROM records);
