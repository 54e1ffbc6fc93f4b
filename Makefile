export PPLPROXY_TEST_BINARY := $(CURDIR)/bin/pplproxy

# Which benchmarks `make bench` runs, as a regular expression.
BENCH ?= .

.PHONY: build run test test-2.19 test-clients bench lint

build:
	go build -o bin/pplproxy ./cmd/pplproxy

run: build
	@scripts/run.sh

test: build
	scripts/with-node.sh go test -count=1 -timeout 20m ./...

test-2.19: build
	PPLPROXY_TEST_NODE= OPENSEARCH_VERSION=2.19.1 scripts/with-node.sh go test -count=1 -timeout 20m ./compat-tests/...

test-clients: build
	scripts/with-node.sh compat-tests/clients/run

bench: build
	OPENSEARCH_HEAP=4g scripts/with-node.sh go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./bench

lint:
	go vet ./...
	golangci-lint run
	shellcheck -x $$(git grep -lE '^(#!/usr/bin/env bash|# shellcheck shell)')
	ruff check --no-cache .
