package mirror

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/klauspost/compress/gzip"

	"sandbar/model"
)

// aloneFrom is the size from which a file gets a download of its own, which is
// quicker where a script's output has to pass through text.
const aloneFrom = 4 << 20

// download puts files in a folder under names of its own choosing.
type download struct {
	target   Target
	files    []Remote
	copies   []string
	progress model.Progress
	report   func(model.Progress)
}

// Fetch downloads the regular files among those given into a folder, and checks
// their hashes. It returns the copies' paths, with "" for anything else. After an
// error the folder may hold partial files. Report may be nil.
func (t Target) Fetch(ctx context.Context, files []Remote, dir string, report func(model.Progress)) ([]string, error) {
	d := &download{target: t, files: files, copies: make([]string, len(files)), report: report}
	var small, large []int
	for i, file := range files {
		if file.Kind == "" || file.Kind == model.Symlink {
			continue
		}
		d.copies[i] = filepath.Join(dir, strconv.Itoa(i))
		d.progress.TotalFiles, d.progress.TotalBytes = d.progress.TotalFiles+1, d.progress.TotalBytes+file.Size
		if file.Size < aloneFrom {
			small = append(small, i)
		} else {
			large = append(large, i)
		}
	}
	if len(small) > 0 {
		if err := d.packed(ctx, small); err != nil {
			return nil, err
		}
	}
	for _, i := range large {
		place := files[i].place
		if !path.IsAbs(place) {
			place = path.Join(t.dir, place)
		}
		if err := d.save(i, func(w io.Writer) error { return t.box.Download(ctx, place, files[i].Size, w) }); err != nil {
			return nil, err
		}
	}
	return d.copies, nil
}

func (d *download) packed(ctx context.Context, indexes []int) error {
	places, option := make([]string, len(indexes)), "-z"
	for n, i := range indexes {
		places[n] = d.files[i].place
	}
	if d.target.box.Client.Capabilities.OnThisMachine {
		option = ""
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, writer := io.Pipe()
	script := d.target.inspection(places, "pack", option)
	script.Stdout = writer
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		writer.CloseWithError(d.target.box.Run(ctx, script))
	}()
	err := d.unpack(reader, option != "", indexes)
	if err == nil {
		// Letting the script end keeps its connection open for the next request.
		_, _ = io.CopyN(io.Discard, reader, 1<<20)
	}
	cancel()
	_ = reader.Close()
	<-ended
	return err
}

// unpack takes neither a name nor a size from the archive.
func (d *download) unpack(stream io.Reader, compressed bool, indexes []int) error {
	if compressed {
		unzipped, err := gzip.NewReader(stream)
		if err != nil {
			return fmt.Errorf("download: %w", err)
		}
		stream = unzipped
	}
	archive := tar.NewReader(stream)
	for _, i := range indexes {
		err := d.save(i, func(w io.Writer) error {
			header, err := archive.Next()
			if err == nil && (header.Name != spelt(d.files[i].place) || header.Size != d.files[i].Size) {
				return errMoved
			} else if err == nil {
				_, err = io.CopyN(w, archive, d.files[i].Size)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return errors.New("the download was cut short; try again")
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var errMoved = errors.New("it changed in the sandbox, or on the way, after it was listed; try again once the job has ended")

// FileError is a download that failed at one file.
type FileError struct {
	File Remote
	Err  error
}

func (e *FileError) Error() string {
	return fmt.Sprintf("download %s: %v", model.Printable(e.File.Path), e.Err)
}

func (e *FileError) Unwrap() error { return e.Err }

func (d *download) save(i int, fill func(io.Writer) error) error {
	mode := os.FileMode(0o600)
	if d.files[i].Kind == model.ExecutableFile {
		mode = 0o700
	}
	file, err := os.OpenFile(d.copies[i], os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err = errors.Join(fill(io.MultiWriter(file, sum, d)), file.Close()); err == nil && hex.EncodeToString(sum.Sum(nil)) != d.files[i].SHA256 {
		err = errMoved
	}
	if err != nil {
		return &FileError{d.files[i], err}
	}
	d.progress.Files++
	_, err = d.Write(nil)
	return err
}

// Write counts what has arrived.
func (d *download) Write(data []byte) (int, error) {
	if d.progress.Bytes += int64(len(data)); d.report != nil {
		d.report(d.progress)
	}
	return len(data), nil
}
