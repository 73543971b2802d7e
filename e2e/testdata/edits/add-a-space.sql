UPDATE records SET record = record || ' ' WHERE position = 1;
