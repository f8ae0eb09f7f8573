package mirror

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"strings"

	"sandbar/engine/source"
	"sandbar/model"
)

// mode says how far publish.sh may go.
type mode string

const (
	// survey describes the touched and the drifted paths.
	survey mode = "survey"
	// check and strict become a survey if the sandbox has changed any synced or
	// touched path. Otherwise strict applies the step, and check does nothing.
	check  mode = "check"
	strict mode = "strict"
	// force applies the step, setting aside what it cannot account for.
	force mode = "force"
)

const (
	// largeFrom is the size from which the sandbox checks an upload while it arrives,
	// in batches of batchBytes.
	largeFrom  = 8 << 20
	batchBytes = 4 << 20
)

// payload writes the archive that publish.sh reads:
//
//	tree/     the files to put in place
//	sums.N    the hashes of the files since the last such list; sums.N.whole follows it
//	recipes   the files to assemble, each from a list in pieces/
//	dropped   staged files that changed while they were read
//	written, removed, emptied, parents, touched    lists of paths
//	vouched   ledger lines for surveyed files that hold nothing new
//	edits     ledger lines for after the step
//	bases     the last shared version of what will be set aside
//	plan      mode, expected token, new digest, ledger's shape, name for what is set aside
type payload struct {
	archive  *tar.Writer
	progress model.Progress
	report   func(model.Progress)

	sums, recipes, dropped []string
	// batches counts the lists of hashes, and summedAt is the progress at the last.
	batches  int
	summedAt int64
	// skipped are the files that changed after the scan, and so are not sent.
	skipped []string
}

// Write counts file content.
func (p *payload) Write(data []byte) (written int, err error) {
	const reportEvery = 256 << 10
	for len(data) > 0 && err == nil {
		var n int
		n, err = p.archive.Write(data[:min(len(data), reportEvery)])
		written, data = written+n, data[n:]
		p.progress.Bytes += int64(n)
		p.report(p.progress)
	}
	return written, err
}

func (p *payload) header(name string, kind model.FileKind, size int64) error {
	header := tar.Header{Name: name, Mode: 0o644, Size: size, Format: tar.FormatGNU}
	if kind == model.ExecutableFile {
		header.Mode = 0o755
	}
	return p.archive.WriteHeader(&header)
}

func (p *payload) lines(name, prefix string, lines []string) error {
	size := 0
	for _, line := range lines {
		size += len(prefix) + len(line) + 1
	}
	if err := p.header(name, model.RegularFile, int64(size)); err != nil {
		return err
	}
	var buffer []byte
	for _, line := range lines {
		buffer = append(append(append(buffer[:0], prefix...), line...), '\n')
		if _, err := p.archive.Write(buffer); err != nil {
			return err
		}
	}
	return nil
}

func (p *payload) writeFiles(tree *source.Tree, step *Step) error {
	reader := tree.Reader()
	defer reader.Close()
	p.progress = model.Progress{TotalFiles: len(step.uploads), TotalBytes: step.bytes()}
	for _, upload := range step.uploads {
		done := p.progress.Bytes + upload.bytes()
		if err := p.writeFile(reader, upload); errors.Is(err, source.ErrChanged) {
			p.skipped = append(p.skipped, upload.Path)
		} else if err != nil {
			return err
		}
		p.progress.Files, p.progress.Bytes = p.progress.Files+1, done
		p.report(p.progress)
		if done-p.summedAt >= batchBytes {
			if err := p.writeSums(); err != nil {
				return err
			}
		}
	}
	return p.writeSums()
}

func (p *payload) writeSums() error {
	if len(p.sums) == 0 {
		return nil
	}
	name, sums := fmt.Sprint("sums.", p.batches), p.sums
	p.batches, p.summedAt, p.sums = p.batches+1, p.progress.Bytes, nil
	return errors.Join(p.lines(name, "", sums), p.lines(name+".whole", "", nil))
}

func (p *payload) writeFile(reader *source.Reader, file upload) error {
	if file.Kind == model.Symlink {
		target, err := reader.Link(file.File)
		if err != nil {
			return err
		}
		return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: "tree/" + file.Path, Linkname: target, Mode: 0o777, Format: tar.FormatGNU})
	}
	content, err := reader.Open(file.File)
	if err != nil {
		return err
	}
	defer content.Close()
	recipe := ""
	if file.pieces != nil {
		recipe, err = p.writePieces(content, file)
	} else if err = p.header("tree/"+file.Path, file.Kind, file.Size); err == nil {
		err = content.CopyTo(p, 0, file.Size)
	}
	switch {
	case err != nil:
		return err
	case !content.Intact():
		p.dropped = append(p.dropped, file.Path)
		return source.ErrChanged
	case recipe != "":
		p.recipes = append(p.recipes, fmt.Sprintf("%s %d %s", recipe, file.Size, file.SHA256), "./"+file.Path)
	case strings.Contains(file.Path, `\`):
		p.sums = append(p.sums, `\`+file.SHA256+" *./"+strings.ReplaceAll(file.Path, `\`, `\\`))
	default:
		p.sums = append(p.sums, file.SHA256+" *./"+file.Path)
	}
	return nil
}

// writePieces stages an empty file with the right mode, for the script to fill.
func (p *payload) writePieces(content *source.Content, file upload) (recipe string, err error) {
	fresh := fmt.Sprint(p.progress.Files)
	if err := p.header("pieces/"+fresh, model.RegularFile, file.bytes()); err != nil {
		return "", err
	}
	var steps []string
	var sent int64
	for _, piece := range file.pieces {
		if piece.Reused {
			steps = append(steps, fmt.Sprintf("old %d %d", piece.Offset, piece.Size))
			continue
		}
		steps = append(steps, fmt.Sprintf("%s %d %d", fresh, sent, piece.Size))
		if err := content.CopyTo(p, piece.Offset, piece.Size); err != nil {
			return "", err
		}
		sent += piece.Size
	}
	recipe = fresh + ".list"
	return recipe, errors.Join(p.lines("pieces/"+recipe, "", steps), p.header("tree/"+file.Path, file.Kind, 0))
}

// writePayload returns the files that it had to skip.
func (p *publisher) writePayload(w io.Writer, mode mode, step *Step) (skipped []string, err error) {
	out := &payload{archive: tar.NewWriter(w), report: p.Progress}
	if mode == strict || mode == force {
		if err := out.writeFiles(p.tree, step); err != nil {
			return nil, err
		}
	}
	shape := "same"
	if p.view.foreign {
		shape = "new"
	} else if step.reshapes {
		shape = "changed"
	}
	var bases []string
	for _, path := range step.Overwrites {
		if version := p.base.versionAt(path); version.Kind != "" {
			bases = append(bases, fmt.Sprintf("%s %s %s/%s", version.Kind, version.SHA256, p.generation, path))
		}
	}
	for _, list := range []struct {
		name, prefix string
		lines        []string
		// required lists are read by programs that would miss them.
		required bool
	}{
		{"recipes", "", out.recipes, false},
		{"dropped", "./", out.dropped, false},
		{"written", "./", step.written, true},
		{"removed", "./", step.removed, false},
		{"emptied", "./", step.emptied, false},
		{"parents", "./", step.parents, false},
		{"touched", "./", step.touched, true},
		{"vouched", "", step.vouched, false},
		{"edits", "", step.edits, true},
		{"bases", "", bases, false},
		{"plan", "", []string{strings.Join([]string{string(mode), p.view.token, p.tree.Digest, shape, p.generation}, " ")}, true},
	} {
		if len(list.lines) == 0 && !list.required {
			continue
		}
		if err := out.lines(list.name, list.prefix, list.lines); err != nil {
			return nil, err
		}
	}
	return out.skipped, out.archive.Close()
}
