package postings

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash/crc32"
)

// MostRecords is the size of the largest segment, whose offsets fill a uint16.
const MostRecords = 1 << 16

// Layout is what the writer and the readers of one segment agree on. None of it is stored.
type Layout struct {
	Records, Fields int
	// Key is a secret of this segment alone.
	Key []byte
}

// The blocks, in order.
const (
	spanBlock  = iota // the least and the greatest time
	timesBlock        // each record's time
	firstBucket
)

const (
	wordBytes        = 8
	recordsPerBucket = 512
)

func (l Layout) bucketsPerField() int { return max(1, l.Records/recordsPerBucket) }

func (l Layout) blocks() int { return firstBucket + l.Fields*l.bucketsPerField() }

func (l Layout) bucket(field int, term string) int {
	n := l.bucketsPerField()
	return firstBucket + field*n + int(crc32.ChecksumIEEE([]byte(term))%uint32(n))
}

func (l Layout) seal(block int, content []byte) []byte {
	sum := hmac.New(sha256.New, l.Key)
	sum.Write(binary.BigEndian.AppendUint64(nil, uint64(block)))
	sum.Write(content)
	return sum.Sum(nil)
}
