// Package replant puts a deleted subtree back through a running server, as a
// client. It creates missing nodes, and changes none that exists.
package replant

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/tree"
)

const (
	patience = 10 * time.Second
	// inFlight is how many requests are sent before the first is answered.
	inFlight = 64
)

// Outcome is what became of one node.
type Outcome string

// The outcomes. In a dry run, Created means that it would be.
const (
	Created   Outcome = "create"
	Existing  Outcome = "exists"
	Ephemeral Outcome = "skip-ephemeral"
	Failed    Outcome = "failed"
)

// Step is one node of the subtree, or one above it.
type Step struct {
	Action Outcome `json:"action"`
	Path   string  `json:"path"`
	Reason string  `json:"reason,omitempty"`

	node   tree.Node
	parent *Step
}

// Client is a session with a server.
type Client struct{ conn *zk.Conn }

// Connect opens a session with one of some servers, given as HOST:PORT with commas
// between them. Credentials, unless empty, are user:password in the digest scheme.
func Connect(ctx context.Context, servers, credentials string) (*Client, error) {
	addresses := strings.Split(strings.ReplaceAll(servers, " ", ""), ",")
	for _, address := range addresses {
		if host, _, err := net.SplitHostPort(address); err != nil || host == "" || strings.Contains(address, "/") {
			return nil, fmt.Errorf("--server %q is not HOST:PORT; write it as 127.0.0.1:2181, without a chroot", address)
		}
	}
	if credentials = strings.TrimRight(credentials, "\r\n"); credentials != "" && !strings.Contains(credentials, ":") {
		return nil, errors.New("ZKLOG_AUTH must be user:password")
	}
	conn, events, err := zk.Connect(addresses, patience, zk.WithLogger(log.New(io.Discard, "", 0)), zk.WithMaxConnBufferSize(2*snapshot.MaxValue))
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", servers, err)
	}
	deadline := time.After(patience)
	for err == nil && conn.State() != zk.StateHasSession {
		select {
		case <-events:
		case <-ctx.Done():
			err = ctx.Err()
		case <-deadline:
			err = fmt.Errorf("no server at %s gave a session within %s; check the address, and that it has a quorum", servers, patience)
		}
	}
	if err == nil && credentials != "" {
		if err = conn.AddAuth("digest", []byte(credentials)); err != nil {
			err = fmt.Errorf("%s did not take ZKLOG_AUTH: %w", servers, err)
		}
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Client{conn}, nil
}

// Close ends the session.
func (c *Client) Close() { c.conn.Close() }

// Restore creates top, all below it and all above it, where they are missing.
// It returns the steps with each parent before its children, also after an error.
func (c *Client) Restore(ctx context.Context, source *tree.Tree, top tree.Node, dryRun bool) (steps []*Step, err error) {
	// A follower may not have seen the deletion yet.
	if _, err := c.conn.Sync("/"); err != nil {
		return nil, fmt.Errorf("the server does not answer: %w", err)
	}
	topPath := string(top.Path())
	for level := []*Step{{Path: "/", node: source.Root(), Action: Existing}}; len(level) > 0; {
		var next []*Step
		for _, parent := range level {
			for child := range parent.node.Children {
				path := string(child.Path())
				if path != tree.SystemRoot && (isWithin(path, topPath) || isWithin(topPath, path)) {
					next = append(next, &Step{Path: path, node: child, parent: parent})
				}
			}
		}
		slices.SortFunc(next, func(a, b *Step) int { return strings.Compare(a.Path, b.Path) })
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(inFlight)
		for _, step := range next {
			group.Go(func() error { return c.restore(groupCtx, step, dryRun) })
		}
		err := group.Wait()
		if steps, level = append(steps, slices.DeleteFunc(next, func(s *Step) bool { return s.Action == "" })...), next; err != nil {
			return steps, fmt.Errorf("%w; what was created stays, and running this again goes on from there", err)
		}
	}
	return steps, nil
}

func isWithin(path, top string) bool {
	return path == top || strings.HasPrefix(path, strings.TrimSuffix(top, "/")+"/")
}

func (c *Client) restore(ctx context.Context, step *Step, dryRun bool) (err error) {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case step.node.Kind() == tree.Ephemeral:
		step.Action, step.Reason = Ephemeral, "only its own session can bring it back"
		return nil
	case step.parent.Action == Failed:
		step.Action, step.Reason = Failed, "its parent could not be created"
		return nil
	case step.parent.Action == Existing:
		// A server that may not show a node's stat still shows that it is there.
		exists, _, err := c.conn.Exists(step.Path)
		if exists || errors.Is(err, zk.ErrNoAuth) {
			step.Action = Existing
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", step.Path, err)
		}
	}
	if step.node.ACL() == nil {
		step.Action, step.Reason = Failed, "the files do not say what its ACL was"
		return nil
	}
	if !dryRun {
		err = c.create(step.Path, step.node)
	}
	switch {
	case err == nil:
		step.Action = Created
	case errors.Is(err, zk.ErrNodeExists):
		step.Action = Existing
	case errors.Is(err, zk.ErrNoAuth):
		step.Action, step.Reason = Failed, "its parent's ACL does not let this client create it, and zklog never widens one; put a user who may, or the super user, in ZKLOG_AUTH"
	case errors.Is(err, zk.ErrConnectionClosed), errors.Is(err, zk.ErrSessionExpired), errors.Is(err, zk.ErrNoServer), errors.Is(err, zk.ErrClosing):
		return fmt.Errorf("%s: %w", step.Path, err)
	default:
		step.Action, step.Reason = Failed, fmt.Sprintf("the server refused this %s node: %v", step.node.Kind(), err)
	}
	return nil
}

func (c *Client) create(path string, n tree.Node) (err error) {
	var acl []zk.ACL
	for entry := range n.ACL().All {
		acl = append(acl, zk.ACL{Perms: entry.Perms, Scheme: string(entry.Scheme), ID: string(entry.ID)})
	}
	switch n.Kind() {
	case tree.Container:
		_, err = c.conn.CreateContainer(path, n.Data(), zk.FlagContainer, acl)
	case tree.TTL:
		_, err = c.conn.CreateTTL(path, n.Data(), zk.FlagTTL, acl, time.Duration(n.TTL())*time.Millisecond)
	default:
		_, err = c.conn.Create(path, n.Data(), zk.FlagPersistent, acl)
	}
	return err
}
