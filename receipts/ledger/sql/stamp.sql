PRAGMA application_id = 0x6361706c; -- "capl"
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
