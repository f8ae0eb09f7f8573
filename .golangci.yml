version: "2"
run:
  tests: true
  allow-serial-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
  exclusions:
    presets:
      - std-error-handling
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        model:
          files: ["**/model/**"]
          deny:
            - { pkg: sandbar/records, desc: model imports nothing of ours }
            - { pkg: sandbar/providers, desc: model imports nothing of ours }
            - { pkg: sandbar/engine, desc: model imports nothing of ours }
            - { pkg: sandbar/ui, desc: model imports nothing of ours }
        records:
          files: ["**/records/**"]
          deny:
            - { pkg: sandbar/providers, desc: records imports only model }
            - { pkg: sandbar/engine, desc: records imports only model }
            - { pkg: sandbar/ui, desc: records imports only model }
        providers:
          files: ["**/providers/**"]
          deny:
            - { pkg: sandbar/records, desc: providers import only model }
            - { pkg: sandbar/engine, desc: providers import only model }
            - { pkg: sandbar/ui, desc: providers import only model }
        engine:
          files: ["**/engine/**"]
          deny:
            - { pkg: sandbar/ui, desc: the engine knows no face }
            - { pkg: charm.land, desc: the engine knows no face }
            - { pkg: github.com/spf13/cobra, desc: the engine knows no face }
        engine-folders:
          files: ["**/engine/*/**", "!**/engine/enginetest/**"]
          deny:
            - { pkg: sandbar/engine$, desc: the engine's folders never import the engine }
        adapters:
          files: ["**/engine/**", "**/ui/**", "!$test", "!**/engine/enginetest/**"]
          list-mode: lax
          allow: [sandbar/providers/wire$]
          deny:
            - { pkg: sandbar/providers/, desc: only providers/all names an adapter }
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [sandbar]
