version: 2
project_name: zklog

before:
  hooks:
    - go run ./internal/gendocs -package build/share

builds:
  - main: ./cmd/zklog
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - { src: build/share/man/*, dst: man, strip_parent: true }
      - { src: build/share/completions/*, dst: completions, strip_parent: true }

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm]
    description: Inspect and repair ZooKeeper's transaction logs and snapshots
    maintainer: The zklog project
    license: Apache-2.0
    section: admin
    contents:
      - { src: build/share/man/*, dst: /usr/share/man/man1/ }
      - { src: build/share/completions/zklog.bash, dst: /usr/share/bash-completion/completions/zklog }
      - { src: build/share/completions/zklog.fish, dst: /usr/share/fish/vendor_completions.d/zklog.fish }
      - { src: build/share/completions/_zklog, dst: /usr/share/zsh/vendor-completions/_zklog, packager: deb }
      - { src: build/share/completions/_zklog, dst: /usr/share/zsh/site-functions/_zklog, packager: rpm }
      - { src: docs/*.md, dst: /usr/share/doc/zklog/ }
      - { src: LICENSE, dst: /usr/share/doc/zklog/copyright }

changelog:
  disable: true
