#!/usr/bin/env bash
# Runs a command beside a scratch node, whose URL is in PPLPROXY_TEST_NODE.
# If that is set already, its node is used.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

if [ -z "${PPLPROXY_TEST_NODE:-}" ]; then
  # Tests send many small requests, on which the JVM's optimising compiler costs more than it saves.
  OPENSEARCH_JAVA_OPTS=${OPENSEARCH_JAVA_OPTS--XX:TieredStopAtLevel=1} start_node
  export PPLPROXY_TEST_NODE=$node_url
fi
"$@"
