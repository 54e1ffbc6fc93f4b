#!/usr/bin/env bash
# Runs a scratch OpenSearch node on loopback, in the foreground.
#
#   scripts/node.sh DIR PORT [SETTING=VALUE]...
#
# DIR receives the node's config, data and logs; files already in DIR/config are
# kept. An empty VALUE removes a default setting. Variables:
#
#   OPENSEARCH_VERSION   3.5.0
#   OPENSEARCH_HEAP      2g
#   OPENSEARCH_FROM      conda, docker or tarball; the first that is there
#   OPENSEARCH_PLUGINS   plugin zips to unpack into this node alone (not with docker)
#   PPLPROXY_NODE_CACHE  where downloads are kept
set -euo pipefail

mkdir -p "$1"
dir=$(cd "$1" && pwd) port=$2
shift 2
version=${OPENSEARCH_VERSION:-3.5.0}
java_opts="-Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g} ${OPENSEARCH_JAVA_OPTS:-}"

# OpenSearch refuses to run as root, and "nobody" cannot read root's home.
if [ "$(id -u)" = 0 ]; then
  cache=${PPLPROXY_NODE_CACHE:-/var/tmp/pplproxy-nodes}
else
  cache=${PPLPROXY_NODE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pplproxy}
fi

# settings prints KEY=VALUE lines, the last value of each key winning.
settings() {
  printf '%s\n' discovery.type=single-node cluster.routing.allocation.disk.threshold_enabled=false \
    cluster.max_shards_per_node=5000 "$@" |
    awk -F= '{ last[$1] = $0 } END { for (key in last) if (last[key] != key "=") print last[key] }'
}

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

install_conda() {
  local prefix=$cache/opensearch-$version packages=("opensearch=$version")
  home=$prefix/libexec/opensearch java_home=$prefix/lib/jvm
  if [ ! -d "$home/plugins" ]; then
    echo "installing OpenSearch $version from conda-forge into $prefix" >&2
    case $version in 2.*) packages+=(openjdk=21) ;; esac
    rm -rf "$prefix"
    "$(find_conda)" create -q -y -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2
    mkdir -p "$home/plugins"
  fi
}

install_tarball() {
  local arch=x64 name work
  case $(uname -s)-$(uname -m) in
    Linux-x86_64) ;;
    Linux-aarch64) arch=arm64 ;;
    *) echo "there is no OpenSearch tarball for this system; install micromamba or Docker" >&2 && exit 1 ;;
  esac
  name=opensearch-min-$version-linux-$arch.tar.gz
  home=$cache/opensearch-min-$version java_home=$cache/opensearch-min-$version/jdk
  if [ ! -d "$home" ]; then
    local url=${OPENSEARCH_DOWNLOADS:-https://artifacts.opensearch.org/releases/core/opensearch}/$version/$name
    echo "downloading $url" >&2
    work=$(mktemp -d "$cache/download.XXXXXX")
    curl -fsSL -o "$work/$name" "$url"
    echo "$(curl -fsSL "$url.sha512" | cut -d' ' -f1)  $work/$name" | sha512sum --check --quiet
    tar -xzf "$work/$name" -C "$work"
    mv "$work/opensearch-$version" "$home"
    rm -rf "$work"
  fi
}

run_docker() {
  local options=()
  while read -r setting; do options+=(-e "$setting"); done < <(settings "$@")
  exec docker run --rm -p "127.0.0.1:$port:9200" -e DISABLE_SECURITY_PLUGIN=true -e DISABLE_INSTALL_DEMO_CONFIG=true \
    -e "OPENSEARCH_JAVA_OPTS=$java_opts" "${options[@]}" --entrypoint bash "opensearchproject/opensearch:$version" \
    -c 'rm -rf plugins/* && exec ./opensearch-docker-entrypoint.sh opensearch'
}

add_plugins() {
  rm -rf "${dir:?}/home"
  cp -r "$home" "$dir/home"
  home=$dir/home
  for zip in $OPENSEARCH_PLUGINS; do
    unzip -q "$zip" -d "$home/plugins/$(basename "$zip" .zip)"
  done
}

run_installed() {
  [ -z "${OPENSEARCH_PLUGINS:-}" ] || add_plugins
  mkdir -p "$dir"/{config,data,logs,tmp}
  cp -r "$home/config/." "$dir/config"
  sed -E '/Xlog:gc|Xloggc|^-Xm[sx]/d' "$home/config/jvm.options" >"$dir/config/jvm.options"
  settings network.host=127.0.0.1 "http.port=$port" "path.data=$dir/data" "path.logs=$dir/logs" "$@" |
    sed 's/=/: /' >"$dir/config/opensearch.yml"
  export OPENSEARCH_PATH_CONF=$dir/config OPENSEARCH_TMPDIR=$dir/tmp
  export OPENSEARCH_JAVA_HOME=$java_home OPENSEARCH_JAVA_OPTS=$java_opts
  cd "$dir"
  if [ "$(id -u)" = 0 ]; then
    chown -R nobody "$dir"
    exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$home/bin/opensearch"
  fi
  exec "$home/bin/opensearch"
}

from=${OPENSEARCH_FROM:-}
if [ -z "$from" ]; then
  if find_conda >/dev/null; then from=conda; elif docker info >/dev/null 2>&1; then from=docker; else from=tarball; fi
fi
case $from in
  docker) run_docker "$@" ;;
  conda | tarball) ;;
  *) echo "OPENSEARCH_FROM must be conda, docker or tarball" >&2 && exit 2 ;;
esac

mkdir -p "$cache"
# Nodes that start together must not install over each other.
exec 9>"$cache/lock"
if command -v flock >/dev/null; then flock 9; fi
if [ "$from" = conda ]; then install_conda; else install_tarball; fi
exec 9>&-
run_installed "$@"
