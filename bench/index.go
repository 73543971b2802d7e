package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/wheel"
)

// serveIndex serves a folder of wheels with what makes clients quick on the
// public index: JSON pages, metadata files, ranges, and leave to cache.
func serveIndex(dir string) (*httptest.Server, error) {
	names, err := fs.Glob(os.DirFS(dir), "*.whl")
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	serve := func(path, mediaType string, content []byte) (hashes map[string]string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", mediaType)
			w.Header().Set("Cache-Control", "public, max-age=600")
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
		})
		return map[string]string{"sha256": digest.FromBytes(content).Encoded()}
	}
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		metadata, err := metadataOf(content)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		project, _, _ := strings.Cut(name, "-")
		project = wheel.Normalize(project)
		page, err := json.Marshal(map[string]any{
			"meta": map[string]string{"api-version": "1.1"}, "name": project,
			"files": []map[string]any{{
				"filename": name, "url": "/files/" + name, "size": len(content),
				"hashes":        serve("/files/"+name, "application/octet-stream", content),
				"core-metadata": serve("/files/"+name+".metadata", "application/octet-stream", metadata),
			}},
		})
		if err != nil {
			return nil, err
		}
		serve("/simple/"+project+"/", "application/vnd.pypi.simple.v1+json", page)
	}
	return httptest.NewServer(mux), nil
}

func metadataOf(content []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	found, _ := fs.Glob(archive, "*.dist-info/METADATA")
	if len(found) != 1 {
		return nil, fmt.Errorf("it has %d METADATA files", len(found))
	}
	return fs.ReadFile(archive, found[0])
}
