#!/usr/bin/env bash
# Runs a scratch OpenSearch node on loopback, in the foreground.
#
#   scripts/node.sh DIR PORT [SETTING=VALUE]...
#
# DIR receives the node's config, data and logs. OPENSEARCH_VERSION (3.5.0)
# and OPENSEARCH_HEAP (2g) choose the build and its heap.
set -euo pipefail

dir=$1 port=$2
shift 2
version=${OPENSEARCH_VERSION:-3.5.0}

# OpenSearch refuses to run as root, and "nobody" cannot read root's home.
if [ "$(id -u)" = 0 ]; then
  cache=${PPLPROXY_NODE_CACHE:-/var/tmp/pplproxy-nodes}
else
  cache=${PPLPROXY_NODE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pplproxy}
fi
prefix=$cache/opensearch-$version
home=$prefix/libexec/opensearch

if [ ! -d "$home/plugins" ]; then
  packages=("opensearch=$version")
  case $version in 2.*) packages+=(openjdk=21) ;; esac
  mkdir -p "$cache"
  micromamba create -q -y -p "$prefix" -c conda-forge "${packages[@]}" >&2
  mkdir -p "$home/plugins"
fi

mkdir -p "$dir"/{data,logs,tmp}
rm -rf "$dir/config"
cp -r "$home/config" "$dir/config"
sed -E '/Xlog:gc|Xloggc|^-Xm[sx]/d' "$home/config/jvm.options" >"$dir/config/jvm.options"
cat >"$dir/config/opensearch.yml" <<YAML
discovery.type: single-node
network.host: 127.0.0.1
http.port: $port
path.data: $dir/data
path.logs: $dir/logs
cluster.routing.allocation.disk.threshold_enabled: false
cluster.max_shards_per_node: 5000
YAML
for setting in "$@"; do
  echo "${setting%%=*}: ${setting#*=}" >>"$dir/config/opensearch.yml"
done

export OPENSEARCH_PATH_CONF=$dir/config OPENSEARCH_TMPDIR=$dir/tmp OPENSEARCH_JAVA_HOME=$prefix/lib/jvm
export OPENSEARCH_JAVA_OPTS="-Xms${OPENSEARCH_HEAP:-2g} -Xmx${OPENSEARCH_HEAP:-2g}"
cd "$dir"
if [ "$(id -u)" = 0 ]; then
  chown -R nobody "$dir"
  exec setpriv --reuid=nobody --regid=nogroup --clear-groups "$home/bin/opensearch"
fi
exec "$home/bin/opensearch"
