package ledger

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/fault"
)

const tamperedRecords = 11

// wantBroken checks that the log fails to verify, both now and after a run has
// been tried on it, and that nothing forged is ever read from it.
func wantBroken(t *testing.T, dir, text string, genuine []*Entry) {
	t.Helper()
	wantFault(t, verifyDir(dir), fault.Integrity, text)
	if l, err := Open(dir); err == nil {
		listed, _ := listAll(l, Query{})
		for _, entry := range genuine {
			if got, err := l.Get(entry.Receipt.ID); err == nil {
				listed = append(listed, got)
			}
		}
		for _, entry := range listed {
			if !bytes.Equal(entry.Bytes, genuine[tamperedRecords-1-entry.Index].Bytes) {
				t.Errorf("a forged receipt was read: %s", entry.Bytes)
			}
		}
		_, _ = l.Recover()
		_ = l.Begin(interrupted("later"))
		_ = l.Append(completed("later"))
		must(t, l.Close())
	}
	wantFault(t, verifyDir(dir), fault.Integrity, "")
}

func tamperedLog(t *testing.T) (dir string, genuine []*Entry) {
	t.Helper()
	t.Parallel()
	dir = closedLog(t, tamperedRecords, "first", "second")
	l := open(t, copyLog(t, dir))
	wantRecords(t, l, tamperedRecords)
	genuine, err := listAll(l, Query{})
	must(t, err)
	return dir, genuine
}

// altered returns a different value of the same type.
func altered(random *rand.Rand, value any) any {
	switch value := value.(type) {
	case int64:
		return value + int64(100*(1-2*random.IntN(2)))
	case string:
		return string(altered(random, []byte(value)).([]byte))
	}
	content := bytes.Clone(value.([]byte))
	switch at := random.IntN(len(content)); random.IntN(4) {
	case 0:
		return content[:at]
	case 1:
		return append(content, ' ')
	default:
		content[at] ^= 1 << random.IntN(7)
		return content
	}
}

// The columns come from the database, so one that is added is covered or fails here.
func TestEveryColumnIsCovered(t *testing.T) {
	source, genuine := tamperedLog(t)
	random, db := rand.New(rand.NewPCG(2, 7)), open(t, copyLog(t, source)).db
	var columns string
	must(t, db.QueryRow(`SELECT group_concat(t.name || '.' || c.name, ' ')
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'`).Scan(&columns))
	for name := range strings.FieldsSeq(columns) {
		table, column, _ := strings.Cut(name, ".")
		t.Run(name, func(t *testing.T) {
			for range 5 {
				var (
					rowID int64
					value any
				)
				query := fmt.Sprintf("SELECT rowid, %s FROM %s ORDER BY rowid LIMIT 1 OFFSET ? %% (SELECT count(*) FROM %[2]s)", column, table)
				must(t, db.QueryRow(query, random.IntN(1000)).Scan(&rowID, &value))
				dir, named := copyLog(t, source), ""
				edit(t, dir, fmt.Sprintf("UPDATE %s SET %s = ? WHERE rowid = ?", table, column), altered(random, value), rowID)
				if table == "records" && column != "position" {
					named = fmt.Sprintf("record %d ", rowID)
				}
				wantBroken(t, dir, named, genuine)
			}
		})
	}
}

func TestRemovalInsertionAndReordering(t *testing.T) {
	source, genuine := tamperedLog(t)
	random := rand.New(rand.NewPCG(3, 7))
	const (
		// Positions move by way of negative numbers, so that they never collide.
		settle = "; UPDATE records SET position = -1 - position WHERE position < 0"
		remove = "DELETE FROM records WHERE position = {i}"
	)
	for name, statement := range map[string]string{
		"remove":              remove,
		"remove and renumber": remove + "; UPDATE records SET position = -position WHERE position > {i}" + settle,
		"truncate":            "DELETE FROM records WHERE position >= {i}",
		"insert": "UPDATE records SET position = -2 - position WHERE position >= {i}" + settle +
			"; INSERT INTO records SELECT {i}, 'copy', hashes, record FROM records WHERE position = {j} + 1",
		"swap": "UPDATE records SET position = -1 - ({i} + {j} - position) WHERE position IN ({i}, {j})" + settle,
	} {
		t.Run(name, func(t *testing.T) {
			for _, i := range []int{0, 1 + random.IntN(tamperedRecords-3), tamperedRecords - 2} {
				j, dir := i+1+random.IntN(tamperedRecords-1-i), copyLog(t, source)
				edit(t, dir, strings.NewReplacer("{i}", fmt.Sprint(i), "{j}", fmt.Sprint(j)).Replace(statement))
				wantBroken(t, dir, fmt.Sprintf("record %d ", i), genuine)
			}
		})
	}
}

func TestOtherEdits(t *testing.T) {
	source, genuine := tamperedLog(t)
	for statement, text := range map[string]string{
		"DELETE FROM records WHERE position = 10":                                            "record 10 ",
		"DELETE FROM records WHERE position = 10; UPDATE head SET size = 10":                 "checkpoint",
		"INSERT INTO records SELECT 11, 'x', hashes, record FROM records WHERE position = 3": "record 11 ",
		"DELETE FROM records; DELETE FROM intents; DELETE FROM head":                         "checkpoint has been removed",
		"INSERT INTO head SELECT 2, size, edge, checkpoint, intents, seal FROM head":         "did not write",
		"DELETE FROM intents WHERE slot = 1":                                                 "intent of run second",
		"DELETE FROM intents; UPDATE head SET intents = ''":                                  "open intents",
		"UPDATE intents SET receipt = replace(receipt, 'unknown', 'completed')":              "intent of run first",
		"INSERT INTO intents SELECT 9, receipt FROM intents WHERE slot = 0":                  "did not write",
		"CREATE TRIGGER hide BEFORE INSERT ON records BEGIN SELECT raise(IGNORE); END":       "triggers",
		"DROP TABLE records": "damaged",
		"DROP TABLE intents": "damaged",
	} {
		t.Run(statement, func(t *testing.T) {
			dir := copyLog(t, source)
			edit(t, dir, statement)
			wantBroken(t, dir, text, genuine)
		})
	}
}

func TestATamperedIntentIsNeverSigned(t *testing.T) {
	dir := closedLog(t, 0, "a")
	edit(t, dir, "UPDATE intents SET receipt = replace(receipt, 'zoë', 'someone else')")
	l := open(t, dir)
	_, err := l.Recover()
	wantFault(t, err, fault.Integrity, "intent of run a")
	if rows := storedRows(t, l); len(rows) != 0 {
		t.Errorf("signed %s", rows[0].record)
	}
}

func TestRollbackIsNoticedUntilAccepted(t *testing.T) {
	source, genuine := tamperedLog(t)
	must(t, runOnce(source, "newest", func() {}))
	wal := readFile(t, source, databaseFile+"-wal")
	flipped := bytes.Clone(wal)
	flipped[100] ^= 1
	for _, content := range [][]byte{nil, flipped} {
		dir := copyLog(t, source)
		writeFile(t, dir, databaseFile+"-wal", content)
		wantBroken(t, dir, "record 11 ", genuine)
		must(t, os.Remove(filepath.Join(dir, countFile)))
		must(t, verifyDir(dir))
	}
}

// Some bytes of the file are unused, so the property is that a log which still
// verifies reads exactly as it did.
func TestDamagedFile(t *testing.T) {
	source, genuine := tamperedLog(t)
	random, original := rand.New(rand.NewPCG(4, 7)), readFile(t, source, databaseFile)
	dir, noticed := copyLog(t, source), 0
	for range 120 {
		// A page's structure is at its start, and its content at its end.
		page, offset := random.IntN(len(original)/4096), []int{random.IntN(24), 4095 - random.IntN(400)}[random.IntN(2)]
		content := bytes.Clone(original)
		content[page*4096+offset] ^= 1 << random.IntN(8)
		writeFile(t, dir, databaseFile, content)
		if err := verifyDir(dir); err != nil {
			wantFault(t, err, fault.Integrity, "")
			noticed++
			continue
		}
		l := open(t, dir)
		for _, want := range genuine {
			if got, err := l.Get(want.Receipt.ID); !reflect.DeepEqual(got, want) {
				t.Fatalf("page %d, byte %d: the log verifies, but record %d reads %v, %v", page, offset, want.Index, got, err)
			}
		}
		must(t, l.Close())
	}
	if noticed < 60 {
		t.Errorf("only %d changes were noticed", noticed)
	}
}
