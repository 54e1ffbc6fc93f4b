#!/usr/bin/env bash
# Runs a command beside a scratch node, whose URL is in PPLPROXY_TEST_NODE.
set -euo pipefail
dir=$(mktemp -d)
chmod 755 "$dir"
port=$((20000 + RANDOM % 10000))
"$(dirname "$0")/node.sh" "$dir" "$port" >"$dir/output" 2>&1 &
node=$!
trap 'kill "$node"; wait "$node" || true; rm -rf "$dir"' EXIT
export PPLPROXY_TEST_NODE=http://127.0.0.1:$port
until curl -fs "$PPLPROXY_TEST_NODE/_cluster/health?wait_for_status=yellow" >/dev/null; do
  kill -0 "$node" || { cat "$dir/output"; exit 1; }
  sleep 1
done
"$@"
