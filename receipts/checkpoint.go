package receipts

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// Checkpoint is a signed statement of a log's size and root, in the C2SP
// tlog-checkpoint format. Reading one checks no signature.
type Checkpoint struct {
	// Log is the log's name, which C2SP calls its origin.
	Log  string    `json:"log"`
	Size int64     `json:"records"`
	Root tlog.Hash `json:"root"`
	// Note is the signed text that says so.
	Note string `json:"checkpoint"`
}

const signatureLine = "— "

// Checkpoint signs the tree's size and root. The signer's name is the log's.
func (t *Tree) Checkpoint(signer note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: checkpointBody(signer.Name(), t.Size, t.Root())}, signer)
}

func checkpointBody(log string, size int64, root tlog.Hash) string {
	return fmt.Sprintf("%s\n%d\n%s\n", log, size, root)
}

// ParseCheckpoint reads exactly one; see [ReadCheckpoints] for what users have saved.
func ParseCheckpoint(text string) (Checkpoint, error) {
	_, err := note.Open([]byte(text), nil)
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return Checkpoint{}, errors.New("it is not a log's name, size and root, then a signature line that starts with —")
	}
	// tlog reads this layout, but only under the origin of Go's own log.
	log, body, _ := strings.Cut(unverified.Note.Text, "\n")
	tree, err := tlog.ParseTree([]byte("go.sum database tree\n" + body))
	if err != nil || unverified.Note.Text != checkpointBody(log, tree.N, tree.Hash) {
		return Checkpoint{}, errors.New("its second line is not a size, its third is not a hash, or no signature follows those")
	}
	return Checkpoint{Log: log, Size: tree.N, Root: tree.Hash, Note: text}, nil
}

// signedBy passes over other signatures, such as a witness's.
func (c Checkpoint) signedBy(key Key) bool {
	_, err := note.Open([]byte(c.Note), note.VerifierList(key.verifier))
	return err == nil
}

// isExactlyBy reports whether c is, byte for byte, what key wrote.
func (c Checkpoint) isExactlyBy(key Key) bool {
	body := checkpointBody(c.Log, c.Size, c.Root)
	encoded, ok := strings.CutPrefix(c.Note, body+"\n"+signatureLine+c.Log+" ")
	signature, err := base64.StdEncoding.DecodeString(encoded)
	return ok && err == nil && encoded == base64.StdEncoding.EncodeToString(signature)+"\n" && len(signature) > 4 &&
		binary.BigEndian.Uint32(signature) == key.verifier.KeyHash() && key.verifier.Verify([]byte(body), signature[4:])
}
