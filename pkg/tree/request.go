package tree

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zklog/zklog/pkg/txn"
)

// Rejection is a request that a server would refuse.
type Rejection struct {
	Code txn.Code
	// Subject is the path or session at fault.
	Subject string
	Reason  string
}

func (r *Rejection) Error() string { return fmt.Sprintf("%s for %s: %s", r.Code, r.Subject, r.Reason) }

func reject(code txn.Code, path []byte, format string, values ...any) error {
	return &Rejection{code, fmt.Sprintf("%q", path), fmt.Sprintf(format, values...)}
}

// Submit checks a request as a server would, except for permissions and quotas.
// It turns the request into its transaction, with names, versions and digest,
// and applies that. The caller sets the zxid and time. After a *Rejection inside
// a multi the tree holds the operations before it, and must be discarded.
func (t *Tree) Submit(request *txn.Txn) error {
	for op := range request.Each {
		inMulti := request.Type == txn.Multi
		if err := t.prepare(request, op, inMulti); err != nil {
			return err
		}
		if inMulti && op.Type == txn.Create2 {
			op.Type = txn.Create // older servers drop a create2 there
		}
		t.applyOp(request, op)
	}
	t.compact()
	request.Digest, request.HasDigest = txn.Digest{Version: txn.DigestVersion, Value: t.Digest()}, true
	return nil
}

func (t *Tree) prepare(request *txn.Txn, op *txn.Op, inMulti bool) error {
	session := request.Session
	switch {
	case op.Type.Creates():
		return t.prepareCreate(session, op)
	case op.Type == txn.CreateSession && !inMulti:
		if session == 0 || t.hasSession(session) || op.Timeout <= 0 {
			return &Rejection{txn.BadArguments, "session " + session.String(), `it needs a "session" that is not open yet, and a positive "timeout_ms"`}
		}
		return nil
	case op.Type == txn.CloseSession && !inMulti:
		op.Paths = txn.NewPaths()
		if ephemerals := t.Ephemerals(session); len(ephemerals) > 0 {
			paths := make([][]byte, len(ephemerals))
			for i, path := range ephemerals {
				paths[i] = []byte(path)
			}
			op.Paths = txn.NewPaths(paths...)
			return nil
		}
		return t.needSession(session)
	case op.Type.Deletes(), op.Type == txn.SetData, op.Type == txn.SetACL && !inMulti, op.Type == txn.Check && inMulti:
		return t.prepareChange(op)
	}
	return &Rejection{txn.Unimplemented, op.Type.String(), "a server takes no such request in this place"}
}

func (t *Tree) needSession(session txn.SessionID) error {
	if t.hasSession(session) {
		return nil
	}
	return &Rejection{txn.SessionExpired, "session " + session.String(), `it is not open; give the "session" of an open one`}
}

func (t *Tree) prepareCreate(session txn.SessionID, op *txn.Op) (err error) {
	parent, hasParent := t.Get(parentOf(op.Path))
	if op.Sequential {
		var counter int32
		if hasParent {
			counter = parent.Stat().Cversion
		}
		op.Path, op.Sequential = fmt.Appendf(bytes.Clone(op.Path), "%010d", counter), false
	}
	if err := validatePath(string(op.Path)); err != nil {
		return reject(txn.BadArguments, op.Path, "%v", err)
	}
	if op.ACL, err = checkedACL(op); err != nil {
		return err
	}
	switch _, exists := t.Get(op.Path); {
	case !hasParent:
		return reject(txn.NoNode, op.Path, "its parent does not exist; create that first")
	case exists:
		return reject(txn.NodeExists, op.Path, "use setData to change it")
	case parent.Kind() == Ephemeral:
		return reject(txn.NoChildrenForEphemerals, op.Path, "its parent is ephemeral")
	case op.Type == txn.CreateTTL && (op.TTL <= 0 || op.TTL > MaxTTL):
		return reject(txn.BadArguments, op.Path, `"ttl_ms" must be from 1 to %d`, int64(MaxTTL))
	}
	if op.ParentCVersion = parent.Stat().Cversion + 1; op.Ephemeral {
		return t.needSession(session)
	}
	return nil
}

func (t *Tree) prepareChange(op *txn.Op) (err error) {
	if err := validatePath(string(op.Path)); err != nil {
		return reject(txn.BadArguments, op.Path, "%v", err)
	}
	n, exists := t.Get(op.Path)
	if !exists {
		return reject(txn.NoNode, op.Path, "there is no such node")
	}
	version := n.Stat().Version
	if op.Type == txn.SetACL {
		version = n.Stat().Aversion
		if op.ACL, err = checkedACL(op); err != nil {
			return err
		}
	}
	switch {
	case op.Type.Deletes() && IsBuiltIn(string(op.Path)):
		return reject(txn.BadArguments, op.Path, "a server's own nodes cannot be deleted")
	case op.Version != -1 && op.Version != version:
		return reject(txn.BadVersion, op.Path, "its version is %d, not %d", version, op.Version)
	case op.Type.Deletes() && n.NumChildren() > 0:
		return reject(txn.NotEmpty, op.Path, "it has children; delete them first")
	}
	op.Version = version + 1
	return nil
}

// checkedACL returns the request's ACL without repeated entries.
func checkedACL(op *txn.Op) (txn.ACL, error) {
	var entries []txn.ACLEntry
	seen := map[string]bool{}
	for entry := range op.ACL.All {
		if !validID(string(entry.Scheme), string(entry.ID)) {
			return nil, reject(txn.InvalidACL, op.Path, "%q is no id in the scheme %q", entry.ID, entry.Scheme)
		}
		if key := string(txn.NewACL(entry)); !seen[key] {
			seen[key], entries = true, append(entries, entry)
		}
	}
	if len(entries) == 0 {
		return nil, reject(txn.InvalidACL, op.Path, "the ACL is empty")
	}
	return txn.NewACL(entries...), nil
}

// validID lets pass any scheme that a server could have a provider for.
func validID(scheme, id string) bool {
	switch scheme {
	case "world":
		return id == "anyone"
	case "digest":
		return strings.Count(id, ":") == 1 && !strings.HasSuffix(id, ":")
	case "ip":
		_, addressErr := netip.ParseAddr(id)
		_, prefixErr := netip.ParsePrefix(id)
		return addressErr == nil || prefixErr == nil
	case "auth": // stands for the client's own ids, and there is no client
		return false
	}
	return scheme != "" && id != ""
}

// IsBuiltIn reports whether a path is that of a node which every tree has.
func IsBuiltIn(path string) bool {
	return slices.Contains([]string{"/", SystemRoot, quotaRoot, ConfigPath}, path)
}

// validatePath returns why a server would not accept a path, or nil.
func validatePath(path string) error {
	switch {
	case !strings.HasPrefix(path, "/"):
		return errors.New("a path must start with /")
	case path == "/":
		return nil
	case strings.HasSuffix(path, "/"):
		return errors.New("a path must not end with /")
	case !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool {
		return r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
	}):
		return errors.New("a path cannot hold control codes, emoji or private-use characters")
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return errors.New(`a name in a path cannot be empty, "." or ".."`)
		}
	}
	return nil
}
