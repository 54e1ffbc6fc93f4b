#!/usr/bin/env bash
# Runs the conformance corpus and the field reports in DIR against the node in
# PPLPROXY_TEST_NODE, signed in, and fails below the floors in .ci/floors.
#
#   scripts/conformance.sh DIR
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

shared=$1
start_proxy "$PPLPROXY_TEST_NODE" "$(free_port)"
status=0
while read -r corpus floor; do
  "$shared/conformance/run" --url "$proxy_url" --corpus "$shared/$corpus" --min-pass-rate 0 \
    --header 'Authorization: Bearer conformance' --skip "$scripts/../.ci/skipped" | tee "$scratch/report"
  passed=$(sed -n 's/^conformance: \([0-9]*\) passed.*/\1/p' "$scratch/report")
  if [ "$passed" -lt "$floor" ]; then
    echo "$corpus: $passed cases pass, below the floor of $floor" >&2
    status=1
  elif [ "$passed" -gt "$floor" ]; then
    echo "$corpus: raise the floor in .ci/floors to $passed"
  fi
done < <(grep -v '^#' "$scripts/../.ci/floors")
exit "$status"
