version: 2
project_name: sandbar

before:
  hooks:
    - go run ./docs/generate -package .ci/package/generated

builds:
  - env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "sandbar_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - README.md
      - CHANGELOG.md
      - { src: .ci/package/generated/completions/*, dst: completions, strip_parent: true }
      - { src: .ci/package/generated/man/*, dst: man, strip_parent: true }

nfpms:
  - formats: [deb]
    description: Terminal dashboard, command line and MCP server for development sandboxes
    maintainer: sandbar maintainers
    section: devel
    dependencies: [git]
    contents:
      - { src: .ci/package/generated/completions/sandbar.bash, dst: /usr/share/bash-completion/completions/sandbar }
      - { src: .ci/package/generated/completions/_sandbar, dst: /usr/share/zsh/vendor-completions/_sandbar }
      - { src: .ci/package/generated/completions/sandbar.fish, dst: /usr/share/fish/vendor_completions.d/sandbar.fish }
      - { src: .ci/package/generated/man/*, dst: /usr/share/man/man1/ }
      - { src: .ci/package/apparmor-profile, dst: /usr/share/sandbar/apparmor-profile }
    scripts:
      postinstall: .ci/package/postinstall.sh
      postremove: .ci/package/postremove.sh

changelog:
  disable: true
