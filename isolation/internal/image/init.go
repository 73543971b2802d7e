package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"embed"
	"io"
	"time"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/isolation/internal/guest"
)

//go:generate go run ../capinit/build built

const (
	// InitPath is where the image has the init.
	InitPath = guest.InitFolder + "/init"
	// InitPatience is its one argument: how long it waits for a silent broker while no guest runs.
	InitPatience = "60s"
)

//go:embed built/*.gz
var built embed.FS

// initSource changes whenever the built inits may have.
//
//go:embed built/source.txt
var initSource string

// Init is the program at InitPath.
func (i *Image) Init() ([]byte, error) {
	packed, err := built.ReadFile("built/" + i.arch + ".gz")
	if err != nil {
		return nil, fault.New(fault.Unsupported, "cap cannot run containers on linux/%s", i.arch).WithHint("use an amd64 or arm64 machine")
	}
	unpacking, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacking)
}

func (i *Image) writeInit(archive *tar.Writer) error {
	program, err := i.Init()
	if err != nil {
		return err
	}
	for _, header := range []*tar.Header{
		{Typeflag: tar.TypeDir, Name: ".cap/"},
		{Typeflag: tar.TypeReg, Name: InitPath[1:], Size: int64(len(program))},
	} {
		header.Mode, header.ModTime = 0o555, time.Unix(0, 0)
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
	}
	_, err = archive.Write(program)
	return err
}
