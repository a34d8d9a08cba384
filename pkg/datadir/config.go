package datadir

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/magiconair/properties"
)

// maxConfigSize is a thousand times a real zoo.cfg.
const maxConfigSize = 1 << 20

// Config is a zoo.cfg.
type Config struct {
	Path string
	// Settings has every key, with its value trimmed.
	Settings map[string]string
}

// ReadConfig reads a zoo.cfg as a server does, but lets a UTF-8 byte order
// mark pass.
func ReadConfig(path string) (*Config, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.Size() > maxConfigSize || !info.Mode().IsRegular() {
		return nil, errNotOurs(path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is UTF-16 text, which a server cannot read as a zoo.cfg; save it as ASCII or ISO-8859-1", path)
	}
	// The library leaves the LF of a CRLF behind a continued line.
	content = bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\xef\xbb\xbf")), []byte("\r\n"), []byte("\n"))
	loader := properties.Loader{Encoding: properties.ISO_8859_1, DisableExpansion: true}
	parsed, err := loader.LoadBytes(append(content, '\n'))
	if bytes.IndexByte(content, 0) >= 0 && (err != nil || parsed.GetString("dataDir", "") == "") {
		return nil, fmt.Errorf("%w; if it is an archive, unpack it first", errNotOurs(path))
	} else if err != nil {
		return nil, fmt.Errorf("%w (as a zoo.cfg: %w)", errNotOurs(path), err)
	}
	config := &Config{Path: path, Settings: parsed.Map()}
	for key, value := range config.Settings {
		config.Settings[key] = strings.TrimSpace(value)
	}
	for _, want := range []string{"dataDir", "dataLogDir"} {
		for key := range config.Settings {
			if key != want && strings.EqualFold(key, want) && config.Settings[want] == "" {
				return nil, fmt.Errorf("%s has the key %q, which a server ignores; spell it %s", path, key, want)
			}
		}
	}
	if config.Settings["dataDir"] == "" {
		return nil, errNotOurs(path)
	}
	return config, nil
}

func errNotOurs(path string) error {
	return fmt.Errorf("%s is not a transaction log, a snapshot, or a zoo.cfg that sets dataDir; name one of those, or a data directory", path)
}

// dirs returns dataDir and dataLogDir, with relative paths counted from base.
func (c *Config) dirs(base string) (dataDir, dataLogDir string) {
	resolve := func(dir string) string {
		if filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(base, dir)
	}
	dataDir = resolve(c.Settings["dataDir"])
	if dir := c.Settings["dataLogDir"]; dir != "" {
		return dataDir, resolve(dir)
	}
	return dataDir, dataDir
}
