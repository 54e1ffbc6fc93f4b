#!/usr/bin/env bash
# Starts the proxy for a first look: before OPENSEARCH_URL, or else before a
# scratch node with sample logs.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$scripts/.."

port=${PORT:-9201}
if ! port_is_free "$port"; then
  echo "port $port is in use; choose another with: make run PORT=9301" >&2
  exit 1
fi

if [ -n "${OPENSEARCH_URL:-}" ]; then
  node_url=$OPENSEARCH_URL
  examples=("source=* | stats count() as documents by _index | head 10" "source=YOUR-INDEX | head 5")
else
  start_node
  echo "loading sample logs into the indices logs and hosts" >&2
  go run ./cmd/sample-logs "$node_url"
  examples=(
    "source=logs | where status >= 500 | stats count() as errors by service | sort - errors | head 5"
    "source=logs | patterns message method=auto mode=aggregation | fields pattern_count, patterns_field | head 10"
    "source=logs | timechart span=1h count()"
    "source=logs | sort - @timestamp | dedup service | fields @timestamp, service, message | head 5"
    "source=logs | spath input=body | stats count() by http.method"
    "source=logs | where extra.attempt > 2 | stats count() by extra.zone"
  )
fi
echo "starting the proxy, and waiting until the cluster answers it" >&2
start_proxy "$node_url" "$port"

query=(bin/pplproxy query)
[ "$port" = 9201 ] || query+=(--url "$proxy_url")
printf "\n\$ %s '%s'\n" "${query[*]}" "${examples[0]}"
"${query[@]}" "${examples[0]}" </dev/null || true
printf '\npplproxy is at %s. In another terminal, try:\n\n' "$proxy_url"
for example in "${examples[@]:1}"; do printf "  %s '%s'\n" "${query[*]}" "$example"; done
printf '\nCtrl-C stops it.\n'
wait "${started[0]}"
