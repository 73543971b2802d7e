package ledger

import _ "embed"

var (
	// The database keeps the text of schemaSQL and Verify compares it, so any
	// change to it, even of spacing, is a new format.
	//go:embed sql/schema.sql
	schemaSQL string
	//go:embed sql/stamp.sql
	stampSQL string
	//go:embed sql/connect.sql
	connectSQL string
	//go:embed sql/read_head.sql
	readHeadSQL string
	//go:embed sql/write_head.sql
	writeHeadSQL string
	//go:embed sql/add_record.sql
	addRecordSQL string
	//go:embed sql/add_intent.sql
	addIntentSQL string
	//go:embed sql/read_intent.sql
	readIntentSQL string
	//go:embed sql/drop_intent.sql
	dropIntentSQL string
	//go:embed sql/has_id.sql
	hasIDSQL string
	//go:embed sql/by_prefix.sql
	byPrefixSQL string
	//go:embed sql/newest.sql
	newestSQL string
	//go:embed sql/oldest.sql
	oldestSQL string
	//go:embed sql/read_hashes.sql
	readHashesSQL string
	//go:embed sql/between.sql
	betweenSQL string
	//go:embed sql/survey.sql
	surveySQL string
)
