package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// CacheDir returns where tools are kept: $CAPV_RS_TOOLS_DIR, or a folder in the user's cache.
func CacheDir() (string, error) {
	if dir := os.Getenv("CAPV_RS_TOOLS_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set CAPV_RS_TOOLS_DIR to a folder for the test tools", err)
	}
	return filepath.Join(dir, "capv-rs", "tools"), nil
}

// cached returns the path of a cache entry, and has produce write it if it is absent. The entry appears by a rename
// under a lock, so that neither an interrupted run nor a concurrent one can leave or see half a file.
func cached(key, name string, produce func(scratch, file string) error) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, key)
	path := filepath.Join(dir, name)
	if exists(path) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", fmt.Errorf("%w; set CAPV_RS_TOOLS_DIR to a folder for the test tools", err)
	}
	lock, err := acquire(filepath.Join(dir, "."+name+".lock"), name)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if exists(path) {
		return path, nil
	}

	prefix := "." + name + ".scratch-"
	abandoned, _ := filepath.Glob(filepath.Join(dir, prefix+"*"))
	for _, old := range abandoned {
		_ = os.RemoveAll(old)
	}
	scratch, err := os.MkdirTemp(dir, prefix)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, name)
	if err := produce(scratch, file); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return path, os.Rename(file, path)
}

// acquire takes a lock that ends when the file is closed, and so at the latest with the process.
func acquire(path, name string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		progress("waiting for another run to install %s", name)
	}
	for errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return file, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
