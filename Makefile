LINT_VERSION := 2.12.2
LINT_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hivetail/golangci-lint-$(LINT_VERSION)
# conda-forge's build saves compiling the linter.
ifneq ($(shell command -v micromamba),)
LINT := $(LINT_DIR)/bin/golangci-lint
else
LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)
endif

# A cache shared with another checkout names that one's files, whose nolint comments may be gone.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/.lint-cache

FUZZ_TIME ?= 10m

.PHONY: build test lint dev test-long chaos bench fuzz release

build:
	CGO_ENABLED=0 go build -o bin/hivetail ./cmd/hivetail

test:
	go test -race -timeout 20m ./...

lint: $(filter $(LINT_DIR)/%,$(LINT))
	go vet -tags long,corpus ./...
	$(LINT) run ./...

$(LINT_DIR)/bin/golangci-lint:
	micromamba create --yes --quiet --prefix $(LINT_DIR) --override-channels --channel conda-forge golangci-lint=$(LINT_VERSION)

dev:
	go run ./pkg/devstack/cmd/devstack

test-long:
	go test -tags long -timeout 2h $$(go list -tags long ./... | grep -v -e /test/bench -e /test/chaos)

chaos:
	go test -tags long -count 1 -timeout 3h -parallel 3 -v -run 'LongRun|Takeover' ./test/chaos

# BENCH chooses some, as in make bench BENCH=JobA/kafka.
bench:
	go test -tags long -count 1 -timeout 3h -v -run '$(BENCH)' ./test/bench

fuzz:
	@for file in $$(grep -rl --include '*_test.go' '^func Fuzz' .); do \
		for target in $$(sed -n 's/^func \(Fuzz[A-Za-z]*\).*/\1/p' $$file); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$(dirname $$file) || exit 1; \
		done; \
	done

release:
	deploy/release.sh
