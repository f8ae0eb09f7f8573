package docker

import (
	"archive/tar"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
)

// build makes the image of the Dockerfile in a folder. The engine's cache makes that
// quick when nothing has changed. BASE_IMAGE is the account's image.
func (p *provider) build(ctx context.Context, dir string, report func(string)) (string, error) {
	image := "localhost/sandbar-image:" + model.HashText(dir)[:16]
	archive, packer := io.Pipe()
	defer archive.Close()
	go func() { packer.CloseWithError(packContext(packer, dir)) }()
	built, err := p.engine.ImageBuild(ctx, archive, client.ImageBuildOptions{
		Tags: []string{image}, Remove: true, ForceRemove: true, BuildArgs: map[string]*string{"BASE_IMAGE": &p.Image},
	})
	if err != nil {
		return "", p.classify(ctx, err)
	}
	defer built.Body.Close()
	for decoder, last := jsontext.NewDecoder(built.Body), ""; ; {
		var message jsonstream.Message
		switch err := json.UnmarshalDecode(decoder, &message); {
		case errors.Is(err, io.EOF):
			return image, nil
		case err != nil:
			return "", p.classify(ctx, err)
		case message.Error != nil:
			return "", providers.Errorf(providers.ErrRefused, "%s", model.Printable(fmt.Sprintf("build %s/Dockerfile: %s (after: %s)", dir, strings.TrimSpace(message.Error.Message), last)))
		}
		if line := strings.TrimSpace(message.Stream); line != "" {
			if last = line; report != nil {
				report(line)
			}
		}
	}
}

// packContext leaves out the secrets that an agent's setup keeps beside its Dockerfile.
func packContext(w io.Writer, dir string) error {
	archive, folder := tar.NewWriter(w), os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(entry.Name(), "env.secret") {
			return err
		}
		info, err := fs.Stat(folder, name)
		if err != nil || !info.Mode().IsRegular() {
			return nil
		}
		file, err := folder.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size()}); err != nil {
			return err
		}
		_, err = io.Copy(archive, file)
		return err
	})
	return errors.Join(err, archive.Close())
}
