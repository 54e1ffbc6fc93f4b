#!/usr/bin/env bash
# Runs the query scripts of compat-tests on a scratch Elasticsearch node.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

port=$(free_port)
export PPLPROXY_TEST_NODE=http://127.0.0.1:$port
start node "$PPLPROXY_TEST_NODE/_cluster/health?wait_for_status=yellow" "$scripts/elasticsearch.sh" "$scratch/node" "$port"
go test -count=1 -timeout 20m ./compat-tests -run 'TestScripts|TestElasticsearch' -elasticsearch
