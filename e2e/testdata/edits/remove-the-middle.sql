DELETE FROM records WHERE position = 1;
