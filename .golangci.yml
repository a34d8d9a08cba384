version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, nilnesserr, nolintlint, revive, unconvert, unparam, usetesting, wastedassign]
  settings:
    errcheck:
      # It only writes to memory.
      exclude-functions: [fmt.Fprintf]
  exclusions:
    rules:
      # Files that were written are closed with a check; these were only read.
      - linters: [errcheck]
        source: 'defer .*\.(Close|RemoveAll)\('
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/zklog/zklog]
