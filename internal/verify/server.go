package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
)

// NewestVersion is the latest release whose behaviour is known.
const NewestVersion = "3.9.5"

// version is a release's minor and patch number, as minor*100 + patch.
type version int

// behaviour lists, oldest first, the release in each line that gained it. Lines
// after the last entry have it throughout.
type behaviour []version

// The differences between server versions.
var (
	checksFolders       = behaviour{412, 504}
	knowsModernTypes    = behaviour{500}
	needsSnapshot       = behaviour{503}
	canTrustEmpty       = behaviour{506}
	doublesLengthLimit  = behaviour{507}
	adoptsEpochTemp     = behaviour{510, 603, 701}
	ignoresNameSuffix   = behaviour{600} // and so reads compressed snapshots
	readsDigestSection  = behaviour{600}
	create2InMulti      = behaviour{702, 802, 900}
	looksUpACLs         = behaviour{804, 902}
	readsLastZxid       = behaviour{900}
	formatsTypeError    = behaviour{900}
	deletesEmptyLastLog = behaviour{903}
	refusesGaps         = behaviour{904}
)

// Server is the release and settings whose start-up is predicted.
type Server struct {
	Version string
	// Ignored are the keys of definitions that have no known effect.
	Ignored []string
	// Flags says the same to another command, each behind a blank.
	Flags   string
	version version
	// properties are Java's system properties.
	properties map[string]string
	// limit is the longest frame or value that it reads.
	limit     int
	maxBuffer int
}

// minSlack is the least that a server reads beyond jute.maxbuffer.
const minSlack = 1024

const (
	keyMaxBuffer  = "jute.maxbuffer"
	keyExtraSize  = "zookeeper.jute.maxbuffer.extrasize"
	keyTrustEmpty = "zookeeper.snapshot.trust.empty"
	keyDigest     = "zookeeper.digest.enabled"
	keyLastZxid   = "zookeeper.serializeLastProcessedZxid.enabled"
	keyExtended   = "zookeeper.extendedTypesEnabled"
)

// NewServer takes the server's defaults, then the zoo.cfg's settings if there is
// one, then definitions of the form key=value. An empty release is the newest.
func NewServer(release string, config *datadir.Config, definitions []string) (*Server, error) {
	s := &Server{Version: release, properties: map[string]string{}}
	if release == "" {
		s.Version = NewestVersion
	} else if release != NewestVersion {
		s.Flags = " --server-version " + text.ShellPath(release)
	}
	if err := s.parseVersion(); err != nil {
		return nil, err
	}
	if config != nil {
		for key, value := range config.Settings {
			s.properties["zookeeper."+key] = value
		}
	}
	known := []string{keyMaxBuffer, keyExtraSize, keyTrustEmpty, keyDigest, keyLastZxid, keyExtended}
	for _, definition := range definitions {
		key, value, ok := strings.Cut(definition, "=")
		if !ok {
			return nil, fmt.Errorf("-D %q has no value; write it as -D jute.maxbuffer=4194304", definition)
		}
		key = strings.TrimSpace(key)
		if i := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, key) || strings.EqualFold(k, "zookeeper."+key) }); i >= 0 {
			key, s.Flags = known[i], s.Flags+" -D "+known[i]+"="+text.ShellPath(strings.TrimSpace(value))
		} else {
			s.Ignored = append(s.Ignored, key)
		}
		s.properties[key] = strings.TrimSpace(value)
	}
	return s, s.parseLimit()
}

func (s *Server) parseVersion() error {
	// Distributions add a suffix, as in 3.8.0-11.
	release, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s.Version)), "v"), "-")
	parts := append(strings.Split(release, "."), "99", "")
	minor, minorErr := strconv.Atoi(parts[1])
	patch, patchErr := strconv.Atoi(parts[2])
	if parts[0] != "3" || len(parts) > 5 || minorErr != nil || patchErr != nil || minor < 3 || minor > 9 || patch > 99 {
		return fmt.Errorf("--server-version %q is not a release from 3.3 to 3.9; write it as 3.8.4", s.Version)
	}
	s.version = version(minor*100 + patch)
	return nil
}

func (s *Server) parseLimit() (err error) {
	number := func(key string, fallback int) int {
		value, set := s.properties[key]
		if !set {
			return fallback
		}
		n, parseErr := strconv.ParseInt(value, 0, 32)
		if parseErr != nil || n < 0 {
			err = fmt.Errorf("%s=%q is not a number of bytes; a server takes no unit, so write 4194304 for 4 MiB", key, value)
		}
		return int(n)
	}
	maxBuffer := number(keyMaxBuffer, 0xfffff)
	if s.maxBuffer, s.limit = maxBuffer, maxBuffer+minSlack; s.has(doublesLengthLimit) {
		s.limit = maxBuffer + max(number(keyExtraSize, maxBuffer), minSlack)
	}
	return err
}

func (s *Server) has(b behaviour) bool {
	for _, since := range b {
		if since/100 == s.version/100 {
			return s.version >= since
		}
	}
	return s.version > b[len(b)-1]
}

func (s *Server) enabled(key string, fallback bool) bool {
	if value, set := s.properties[key]; set {
		return strings.EqualFold(value, "true")
	}
	return fallback
}

// Limit returns the longest record that the server reads.
func (s *Server) Limit() int { return s.limit }

// RequestLimit returns the longest record that a client's request can lead to.
func (s *Server) RequestLimit() int { return s.maxBuffer + minSlack }

// WritesDigests reports whether the settings leave digests on.
func (s *Server) WritesDigests() bool { return s.enabled(keyDigest, true) }

// replaysWithoutSnapshot reports whether it takes the empty tree for a missing one.
func (s *Server) replaysWithoutSnapshot() bool {
	return !s.has(needsSnapshot) || s.has(canTrustEmpty) && s.enabled(keyTrustEmpty, false)
}
