#!/usr/bin/env bash
# Runs a command beside a scratch node, whose URL is in PPLPROXY_TEST_NODE.
# If that is set already, its node is used.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

if [ -z "${PPLPROXY_TEST_NODE:-}" ]; then
  start_node
  export PPLPROXY_TEST_NODE=$node_url
fi
"$@"
