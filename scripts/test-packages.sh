#!/usr/bin/env bash
# Checks the chart and the alert rules, builds the Linux amd64 packages, installs the .deb, queries through it and removes it.
# It needs root on Debian, and a node in PPLPROXY_TEST_NODE.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"
cd "$scripts/.."

chart=packaging/helm/pplproxy
rules=$chart/files/alerts.yml
unit=/usr/lib/systemd/system/pplproxy.service
version=$(<cmd/pplproxy/VERSION)
index=packages-$$

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# expect TEXT WANTED... fails unless the text holds each of the others.
expect() {
  local text=$1 wanted
  shift
  for wanted; do
    [[ $text == *"$wanted"* ]] || fail "no '$wanted' in: $text"
  done
}

least_values=(--set image.repository=pplproxy --set "config.upstream=$PPLPROXY_TEST_NODE")
render() { "$helm" template logs "$chart" --namespace search "${least_values[@]}" "$@" 2>&1 || true; }

check_chart() {
  "$helm" lint --strict "$chart" "${least_values[@]}"
  "$helm" lint --strict "$chart" "${least_values[@]}" --values packaging/helm/test-values.yaml
  expect "$(<$chart/Chart.yaml)" "version: $version" "appVersion: \"$version\""
  expect "$(render)" "memory: 2304Mi" "sizeLimit: 12800Mi" "terminationGracePeriodSeconds: 45" "scheme: HTTP" \
    "image: \"pplproxy:$version\"" "http://logs-pplproxy-peers.search.svc:9201"
  expect "$(render --set config.limits.memory=16MB --set config.cache.enabled=false)" "memory: 128Mi"
  expect "$(render --values packaging/helm/test-values.yaml)" "memory: 3584Mi" "scheme: HTTPS" "secretName: proxy-tls" \
    "name: proxy-variables" "https://logs-pplproxy-peers.search.svc:9201" "alert: PplproxyDown" "kind: ServiceMonitor"
  expect "$(render --set image.repository=)" "set image.repository"
  expect "$(render --set config.limits.memory=lots)" "is not a size"
  expect "$(render --set config.connection.password=x)" "put it in a Secret"
  expect "$(render --set config.upstream=http://admin:x@127.0.0.1:1)" "put it in a Secret"
}

check_rules() {
  "$promtool" check rules "$rules"
  "$promtool" test rules packaging/alerts_test.yml
}

# serve NAME COMMAND... runs the installed proxy as its own user, and sets proxy_url.
serve() {
  local name=$1 address
  shift
  address=127.0.0.1:$(free_port)
  proxy_url=http://$address
  start "$name" "$proxy_url/_pplproxy/health" setpriv --reuid=pplproxy --regid=pplproxy --clear-groups --no-new-privs \
    env -i "PPLPROXY_UPSTREAM=$PPLPROXY_TEST_NODE" "PPLPROXY_LISTEN=$address" "PPLPROXY_PEERS=$proxy_url" "$@"
}

node() { curl -fsS --noproxy '*' -o /dev/null -H 'Content-Type: application/json' -X "$1" "$PPLPROXY_TEST_NODE/$2" "${@:3}"; }

check_service() {
  local command answer metrics name
  expect "$(/usr/bin/pplproxy --version)" "pplproxy version $version"
  expect "$(stat -c '%U:%G %a' /etc/pplproxy/pplproxy.yaml)" "root:pplproxy 640"
  expect "$(bash -c 'source /usr/share/bash-completion/completions/pplproxy && complete -p pplproxy')" "__start_pplproxy"
  if command -v systemd-analyze >/dev/null; then
    systemd-analyze verify --man=no "$unit"
  fi

  read -ra command < <(sed -n 's/^ExecStart=//p' "$unit")
  serve packaged "${command[@]}"
  node POST "$index/_doc" -d '{"bytes": 40}'
  node POST "$index/_doc?refresh=true" -d '{"bytes": 2}'
  answer=$(/usr/bin/pplproxy query --url "$proxy_url" "source=$index | stats sum(bytes) as total")
  [ "$answer" = $'total\n42' ] || fail "the query gave: $answer"

  # The metrics of moves have no series until there is one, so those are looked up where they are declared.
  curl -fsS --noproxy '*' -o /dev/null "$proxy_url/"
  metrics=$(curl -fsS --noproxy '*' "$proxy_url/_pplproxy/metrics")
  while read -r name; do
    grep -q "^${name}[ {]" <<<"$metrics" || grep -q "\"$name\"" cmd/pplproxy/*.go || fail "the rules use $name, which does not exist"
  done < <(grep -oE '\b(pplproxy|process)_[a-z_]+' "$rules" | sort -u)

  render --show-only templates/configmap.yaml | sed '1,/pplproxy.yaml: |/d; s/^    //' >"$scratch/chart.yaml"
  chmod 644 "$scratch/chart.yaml"
  serve chart PPLPROXY_LIMITS_SPILL_DIR=/var/tmp /usr/bin/pplproxy serve --config "$scratch/chart.yaml"
}

check_removal() {
  echo "# edited" >>/etc/pplproxy/pplproxy.yaml
  dpkg --install "$deb"
  dpkg --remove pplproxy
  if [ -e /usr/bin/pplproxy ] || [ -e "$unit" ]; then fail "the removal left files"; fi
  expect "$(</etc/pplproxy/pplproxy.yaml)" "# edited"
  dpkg --purge pplproxy
  [ ! -e /etc/pplproxy ] || fail "the purge left /etc/pplproxy"
}

clean_up() {
  stop_all
  node DELETE "$index?ignore_unavailable=true" || true
  dpkg --purge pplproxy >/dev/null 2>&1 || true
  $had_user || userdel pplproxy 2>/dev/null || true
}

[ "$(id -u)" = 0 ] || fail "installing the .deb needs root"
[ ! -e /etc/pplproxy ] || fail "pplproxy is installed here, and this test would remove it"
had_user=false
if getent passwd pplproxy >/dev/null; then had_user=true; fi

helm=$("$scripts/tool.sh" helm)
promtool=$("$scripts/tool.sh" promtool)
check_chart
check_rules

ONLY_LINUX_AMD64=1 "$scripts/dist.sh"
(cd dist && sha256sum --check checksums.txt)
expect "$(tar -tzf "dist/pplproxy_${version}_linux_amd64.tar.gz")" /pplproxy.yaml /completions/pplproxy.zsh /docs/commands/search.md
deb=dist/pplproxy_${version}_amd64.deb
trap clean_up EXIT
dpkg --install "$deb"
check_service
check_removal
echo "the packages, the chart and the rules are in order"
