package engine

import "sandbar/model"

// changeNote changes what only sandbar knows of a sandbox, and tells the watchers.
func (e *Engine) changeNote(ref model.Ref, change func(*model.Note)) error {
	_, err := e.note(ref).Update(func(note *model.Note) error {
		change(note)
		return nil
	})
	if err != nil {
		return err
	}
	return e.wakeWatchers(ref)
}

// wakeWatchers rewrites a record as it is, since watchers follow records only.
func (e *Engine) wakeWatchers(ref model.Ref) error {
	_, err := e.store.Update(ref, func(*model.Sandbox) error { return nil })
	return err
}
