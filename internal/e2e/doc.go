// Package e2e tests zklog as its users run it: on directories that real servers
// wrote, on damaged copies of them, and beside a real server.
package e2e
