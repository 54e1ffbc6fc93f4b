export PPLPROXY_TEST_BINARY := $(CURDIR)/bin/pplproxy

.PHONY: build test

build:
	go build -o bin/pplproxy ./cmd/pplproxy

test: build
	scripts/with-node.sh go test -count=1 ./...
