package agents

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"

	"sandbar/engine/remote"
	"sandbar/model"
)

// The most that is taken of an installation.
const (
	maxInstallBytes = 8 << 30
	maxInstallFiles = 500_000
)

// compression is tar's option for it. On this machine it would only cost time.
func (s Sandbox) compression() string {
	if s.Client.Capabilities.OnThisMachine {
		return "--no-auto-compress"
	}
	return "--gzip"
}

// mountsInHome defines a command that lists them, as ./PATH. A provider's own mount of
// the project is part of the home.
const mountsInHome = `mounts() {
	cut -d ' ' -f 5 /proc/self/mountinfo | while read -r point; do
		case $point in "$HOME"/project | "$HOME"/project/*) ;; "$HOME"/*) printf '.%b\n' "${point#"$HOME"}" ;; esac
	done
}
`

// ErrTooLarge means that an archive was cut off at its limit.
var ErrTooLarge = errors.New("its archive is over the limit")

// boundedWriter ends the script that writes too much, with the cause.
type boundedWriter struct {
	io.Writer
	left     int64
	overflow context.CancelCauseFunc
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.left -= int64(len(p)); w.left < 0 {
		w.overflow(ErrTooLarge)
		return 0, ErrTooLarge
	}
	return w.Writer.Write(p)
}

// PackHome writes an archive of the home, of at most limit bytes, without what is
// mounted in it or can be installed again.
func (s Sandbox) PackHome(ctx context.Context, w io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := s.Run(ctx, remote.Script{Stdout: &boundedWriter{w, limit, cancel}, Text: s.script(mountsInHome+`cd "$HOME" || exit
{
	printf './%s\n' .sandbar/tmp .sandbar/agent/install .npm/_cacache
	mounts
} | tar -c "$1" -f - --format=posix --anchored --no-wildcards -X - . || [ $? = 1 ]`, s.compression())})
	if errors.Is(context.Cause(ctx), ErrTooLarge) {
		return fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20)
	}
	return err
}

// UnpackHome lays an archive of PackHome, from any provider, over the home. What a
// new mount covers goes to PATH.covered, since the mount is a folder of this machine.
func (s Sandbox) UnpackHome(ctx context.Context, archive *os.File) error {
	compression, magic := "--no-auto-compress", make([]byte, 2)
	if _, err := archive.ReadAt(magic, 0); err != nil {
		return err
	} else if string(magic) == "\x1f\x8b" {
		compression = "--gzip"
	}
	return s.Run(ctx, remote.Script{Input: archive, Text: s.script(mountsInHome+`
renames=$(mounts | sort -u | sed 's/[]\\.*^$,[]/\\&/g; s/.*/s,^\\(&\\)\\(\/\\|$\\),\\1.covered\\2,S/' | paste -s -d ';')
exec tar -x "$1" -p -f - --no-same-owner --no-overwrite-dir ${renames:+"--transform=$renames"} -C "$HOME"`, compression)})
}

// FetchInstalled copies an installation into an empty folder of this machine.
func (s Sandbox) FetchInstalled(ctx context.Context, version, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	reader, writer := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := s.Run(ctx, remote.Script{Stdout: writer, Text: remote.Call(`exec tar -c -f - -C "$1" .`, s.InstallDir(version))})
		writer.CloseWithError(err)
		sent <- err
	}()
	if err = unpack(root, reader); err == nil {
		_, _ = io.CopyN(io.Discard, reader, 1<<20) // An archive ends in padding.
	}
	reader.Close()
	return cmp.Or(err, <-sent)
}

// unpack makes everything readable, since a sandbox may run as another user.
func unpack(root *os.Root, r io.Reader) error {
	archive := tar.NewReader(r)
	for files, bytes := 0, int64(0); ; files++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if files > maxInstallFiles || header.Size > maxInstallBytes-bytes {
			return fmt.Errorf("it is over the limit of %d files or %d GiB", maxInstallFiles, maxInstallBytes>>30)
		}
		bytes += max(0, header.Size)
		if name := path.Clean(header.Name); model.IsTreePath(name) {
			if err := unpackEntry(root, name, header, archive); err != nil {
				return err
			}
		}
	}
}

func unpackEntry(root *os.Root, name string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return errors.Join(root.Mkdir(name, 0o755), root.Chmod(name, 0o755))
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(path.Clean(header.Linkname), name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		mode := os.FileMode(0o644)
		if header.Mode&0o100 != 0 {
			mode = 0o755
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close())
	}
	return nil
}
