package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Records is a folder that stands for a service outside the cluster, such as DNS or billing.
type Records string

// Put makes or replaces the record with this id.
func (records Records) Put(id, database string) error {
	if err := os.MkdirAll(string(records), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(records), id), []byte("a record for "+database+"\n"), 0o600)
}

// Remove does nothing if there is no such record.
func (records Records) Remove(id string) error {
	if id == "" {
		return nil
	}
	err := os.Remove(filepath.Join(string(records), id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
