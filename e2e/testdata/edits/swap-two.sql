UPDATE records SET position = 100 WHERE position = 1;
UPDATE records SET position = 1 WHERE position = 2;
UPDATE records SET position = 2 WHERE position = 100;
