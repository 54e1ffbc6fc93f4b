#!/usr/bin/env bash
# Runs the query scripts of compat-tests on a scratch Elasticsearch node, and a move from there
# to the OpenSearch node in PPLPROXY_TEST_NODE.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

port=$(free_port)
url=http://127.0.0.1:$port
start node "$url/_cluster/health?wait_for_status=yellow" "$scripts/elasticsearch.sh" "$scratch/node" "$port"
PPLPROXY_TEST_NODE=$url go test -count=1 -timeout 20m ./compat-tests -run 'TestScripts|TestElasticsearch' -elasticsearch
PPLPROXY_TEST_ELASTICSEARCH=$url go test -count=1 -timeout 20m ./compat-tests/migration -run TestMoveFromElasticsearch
