export PPLPROXY_TEST_BINARY := $(CURDIR)/bin/pplproxy

# Which benchmarks `make bench` runs, as a regular expression.
BENCH ?= .
# How long `make fuzz` runs each target.
FUZZTIME ?= 3m

.PHONY: build run dist test test-packages test-2.19 test-clients test-elasticsearch test-security test-moves test-race test-cluster diff-plugin fuzz bench lint

build:
	go build -o bin/pplproxy ./cmd/pplproxy

run:
	@echo "building pplproxy (the first time, Go fetches its modules and compiles for a minute or two)" >&2
	@$(MAKE) --no-print-directory build
	@scripts/run.sh

dist:
	scripts/dist.sh

test-packages:
	scripts/with-node.sh scripts/test-packages.sh

# TestMigration starts two nodes of its own and takes minutes, so it is left to test-moves.
GO_TEST := go test -count=1 -timeout 20m -skip '^TestMigration$$'

# The simulation needs no node, so it starts first and uses the time that other packages spend waiting for one.
test: build
	scripts/with-node.sh $(GO_TEST) -p 3 ./migrate/simulation ./...

test-2.19: build
	PPLPROXY_TEST_NODE= OPENSEARCH_VERSION=2.19.1 scripts/with-node.sh $(GO_TEST) ./compat-tests/...

test-clients: build
	scripts/with-node.sh compat-tests/clients/run

test-security: build
	zip=$$(scripts/security-plugin.sh) && PPLPROXY_TEST_SECURITY_ZIP=$$zip go test -count=1 -timeout 20m ./compat-tests/security

test-moves: build
	go test -count=1 -timeout 20m ./compat-tests/migration -run '^TestMigration$$'
	PPLPROXY_TEST_RESTARTS=1 go test -count=1 -timeout 20m ./compat-tests/migration -run TestMoveUnderWrites
	PPLPROXY_TEST_RESTARTS=1 go test -count=1 -timeout 20m ./compat-tests/cache ./compat-tests/secondary -run TestCrashWithAnAsynchronousTranslog

test-race: export PPLPROXY_TEST_BINARY := $(CURDIR)/bin/pplproxy-race
test-race:
	go build -race -o $(PPLPROXY_TEST_BINARY) ./cmd/pplproxy
	scripts/with-node.sh bash -euc '\
		go test -race -count=1 ./compat-tests/cache -run "Interleaved|EqualQueries|OnlyChangedSlices|ADashboard|NoAnswerCrosses"; \
		go test -race -count=1 ./compat-tests/secondary -run "Interleaved|LaggingIndex"; \
		go test -race -count=1 ./compat-tests/migration -run "TestMigration/(tail_through|after_a_switch|move_a_table|shadow)"'

test-cluster: build
	PPLPROXY_TEST_CLUSTER=1 go test -count=1 -v -timeout 40m ./compat-tests/cluster

diff-plugin: build
	scripts/with-node.sh go test -count=1 -v -p 1 -timeout 40m -run '^TestPluginOn' ./compat-tests ./compat-tests/property ./compat-tests/endpoint

fuzz:
	git grep -o '^func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) || exit; done

test-elasticsearch: build
	scripts/with-node.sh bash -c 'scripts/test-elasticsearch.sh && go test -count=1 -tags clients ./compat-tests/esclient'

bench: build
	PPLPROXY_TEST_SECURITY_ZIP=$$(scripts/security-plugin.sh) OPENSEARCH_HEAP=4g OPENSEARCH_JAVA_OPTS= scripts/with-node.sh \
		go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./bench

lint:
	go vet ./...
	golangci-lint run
	shellcheck -x $$(git grep -lE '^(#!/usr/bin/env bash|# shellcheck shell)')
	ruff check --no-cache .
