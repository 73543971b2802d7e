package ledger

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// parseTime reads a time ago, a day or a moment. Only a day ends later than it starts.
func parseTime(text string, now time.Time) (start, end time.Time, err error) {
	text = strings.ToLower(text)
	if ago, ok := parseAgo(strings.TrimSuffix(strings.ReplaceAll(text, " ", ""), "ago")); ok {
		return now.Add(-ago), now.Add(-ago), nil
	}
	switch text {
	case "now":
		return now, now, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	text = strings.ToUpper(strings.Replace(text, " ", "t", 1))
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z0700", " MST"} {
			at, err := time.ParseInLocation("2006-01-02T"+clock+zone, text, now.Location())
			// Go takes a zone whose name it does not know for UTC.
			if err == nil && (zone != " MST" || at.Location() == now.Location() || at.Location() == time.UTC) {
				return at, at, nil
			}
		}
	}
	return start, end, errors.New("give a time ago (90m, 12h, 7d, 2w), today, yesterday, a day (2026-03-01) or a moment (2026-03-01T09:00, with Z or +01:00 if it is not local)")
}

func parseAgo(text string) (time.Duration, bool) {
	const day, mostDays = 24 * time.Hour, 100_000
	for unit, days := range map[string]uint64{"d": 1, "day": 1, "days": 1, "w": 7, "week": 7, "weeks": 7} {
		if number, ok := strings.CutSuffix(text, unit); ok {
			count, err := strconv.ParseUint(number, 10, 32)
			return time.Duration(count*days) * day, err == nil && count*days <= mostDays
		}
	}
	ago, err := time.ParseDuration(text)
	return ago, err == nil && ago > 0
}
