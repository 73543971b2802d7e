package main

import (
	"fmt"
	"path/filepath"
)

// grantedCase times the two scans of a writable folder, beside a call that does nothing.
func grantedCase() benchCase {
	const folders, filesInEach = 1000, 20
	return benchCase{
		name: "granted-scan", what: "Warm Python call, granted a writable folder of 20,000 files", peer: "`du` of it", turns: 20,
		sides: func(s *stage) (side, side) {
			for n := range folders {
				folder := fmt.Sprintf("granted/%d/%d", n/30, n)
				s.folder(folder)
				for file := range filesInEach {
					s.file(filepath.Join(folder, fmt.Sprint(file)), nil)
				}
			}
			granted := s.folder("granted")
			return s.capWork("same", "[1]", "--mount", granted+":/data:rw").printing("1"), s.command("du", "-s", granted).containing(granted)
		},
	}
}
