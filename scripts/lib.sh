# shellcheck shell=bash
# Shared by the scripts that start servers. All that they start ends with them.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
scratch=$(mktemp -d "${TMPDIR:-/tmp}/pplproxy.XXXXXX")
chmod 755 "$scratch" # a node started by root runs as nobody
started=()

stop_all() {
  for pid in ${started[@]+"${started[@]}"}; do
    kill "$pid" 2>/dev/null || true
    wait "$pid" 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap stop_all EXIT
trap 'exit 130' INT TERM

port_is_free() { ! (: </dev/tcp/127.0.0.1/"$1") 2>/dev/null; }

# free_port stays below the range that outgoing connections use.
free_port() {
  local port
  until port=$((10000 + RANDOM % 20000)) && port_is_free "$port"; do :; done
  echo "$port"
}

# progress_of NAME says what a server that does not answer yet is doing.
progress_of() {
  local last
  last=$(tail -n 1 "$scratch/$1.log")
  case $last in
    installing\ * | downloading\ *) echo "$last" ;;
    *) echo "waiting for the $1 to answer" ;;
  esac
}

# start NAME URL COMMAND... runs a server and waits until URL answers.
start() {
  local name=$1 url=$2 pid began=$SECONDS reported=$SECONDS
  shift 2
  "$@" >"$scratch/$name.log" 2>&1 &
  pid=$!
  started=("$pid" ${started[@]+"${started[@]}"})
  until curl -fs --noproxy '*' -o /dev/null "$url"; do
    if ! kill -0 "$pid" 2>/dev/null || [ $((SECONDS - began)) -gt 900 ]; then
      echo "$name did not start:" >&2
      tail -n 40 "$scratch/$name.log" >&2
      exit 1
    fi
    if [ $((SECONDS - reported)) -ge 10 ]; then
      reported=$SECONDS
      echo "  $((SECONDS - began)) s: $(progress_of "$name")" >&2
    fi
    sleep 0.3
  done
}

# start_node starts a scratch node and sets node_url.
start_node() {
  local port
  port=$(free_port)
  node_url=http://127.0.0.1:$port
  echo "starting OpenSearch ${OPENSEARCH_VERSION:-3.5.0} at $node_url (the first time, it is downloaded)" >&2
  start node "$node_url/_cluster/health?wait_for_status=yellow" "$scripts/node.sh" "$scratch/node" "$port" \
    'reindex.remote.allowlist=127.0.0.1:*'
}

# start_proxy UPSTREAM PORT starts the built binary and sets proxy_url.
start_proxy() {
  proxy_url=http://127.0.0.1:$2
  start proxy "$proxy_url/_pplproxy/health" "$scripts/../bin/pplproxy" serve --upstream "$1" --listen "127.0.0.1:$2"
}
