// Package imagetest builds small images for tests, and serves them from a
// loopback registry, a layout folder or an archive.
//
//	registry := imagetest.NewRegistry(t)
//	image := imagetest.Image(ocispec.ImageConfig{Cmd: []string{"/app"}},
//		imagetest.Layer(imagetest.Program(t, "app", binary), imagetest.File("etc/motd", "hello")))
//	locator := "oci:" + registry.Push(t, "team/app:1", image)
package imagetest
