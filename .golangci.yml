version: "2"

run:
  build-tags: [long, corpus]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    staticcheck:
      # Errors here often start with the name of a server or a format.
      checks: [all, -ST1005]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hivetail/hivetail]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
