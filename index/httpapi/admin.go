package httpapi

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/simidx/simidx/index"
)

//go:embed openapi.json
var description []byte

func (c *call) describe() error {
	c.abandonBody()
	c.w.Header().Set("Content-Type", jsonType)
	_, _ = c.Write(description)
	return nil
}

type statsAnswer index.Stats

func (statsAnswer) size() int { return 0 }

func (c *call) stats() error {
	ctx, cancel := context.WithTimeout(c.r.Context(), c.options.Timeout)
	defer cancel()
	stats, err := c.x.Stats(ctx)
	if err == nil {
		c.reply(statsAnswer(stats))
	}
	return err
}

type healthAnswer struct {
	Status string `json:"status"`
}

func (healthAnswer) size() int { return 0 }

// probeTimeout is how long health and metrics wait for the index.
const probeTimeout = 2 * time.Second

func (c *call) health() error {
	if err := probe(c.r.Context(), c.x); err != nil {
		if c.r.Context().Err() == nil {
			c.options.OnError(fmt.Errorf("health: %w", err))
		}
		return &Error{codeUnavailable, "the index is not working: the server's log has the cause"}
	}
	c.reply(healthAnswer{"ok"})
	return nil
}

// probe reads an id that no document has, and writes no documents. The second fails
// if the disk has; that other writers keep it waiting is no fault.
func probe(ctx context.Context, x *index.Index) error {
	reading, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if _, err := x.Get(reading, ""); !errors.Is(err, index.ErrNotFound) {
		return err
	}
	writing, cancel := context.WithTimeout(ctx, probeTimeout/8)
	defer cancel()
	if err := x.Add(writing); writing.Err() == nil && !errors.Is(err, index.ErrReadOnly) {
		return err
	}
	return nil
}

type backupAnswer struct {
	Name string `json:"name"`
}

func (backupAnswer) size() int { return 0 }

// backup takes as long as it needs, unless its client leaves.
func (c *call) backup() error {
	if c.options.BackupDir == "" {
		return &Error{codeForbidden, "backups are off: start the server with --backup-dir"}
	}
	if body, err := c.readBody(make([]byte, 0, 64)); err != nil {
		return err
	} else if len(body) > 0 {
		if _, err := decode[struct{}](body); err != nil {
			return err
		}
	}
	if !c.backingUp.TryLock() {
		return &Error{codeBusy, "a backup is running: try again when it is done"}
	}
	defer c.backingUp.Unlock()
	name := time.Now().UTC().Format("20060102T150405.000000Z")
	if err := c.x.Backup(c.r.Context(), filepath.Join(c.options.BackupDir, name)); err != nil {
		c.options.OnError(fmt.Errorf("backup: %w", err)) // whatever its kind, it names folders
		return errInternal
	}
	c.reply(backupAnswer{name})
	return nil
}
