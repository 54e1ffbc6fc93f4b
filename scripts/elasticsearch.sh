#!/usr/bin/env bash
# Runs a scratch Elasticsearch node on loopback, in the foreground.
#
#   scripts/elasticsearch.sh DIR PORT
#
# It is Elastic's integ-test distribution from Maven Central, which has no modules,
# and so no Painless. Needs mvn, and a JDK 17 or later in ES_JAVA_HOME or on PATH.
# ELASTICSEARCH_VERSION chooses another version.
set -euo pipefail

mkdir -p "$1"
dir=$(cd "$1" && pwd) port=$2
version=${ELASTICSEARCH_VERSION:-8.19.0}
zip=$HOME/.m2/repository/org/elasticsearch/distribution/integ-test-zip/elasticsearch/$version/elasticsearch-$version.zip
if [ ! -f "$zip" ]; then
  mvn -q dependency:get -Dtransitive=false "-Dartifact=org.elasticsearch.distribution.integ-test-zip:elasticsearch:$version:zip" >&2
fi
unzip -qo "$zip" -d "$dir"
cd "$dir/elasticsearch-$version"
cat >config/elasticsearch.yml <<END
discovery.type: single-node
network.host: 127.0.0.1
http.port: $port
cluster.routing.allocation.disk.threshold_enabled: false
cluster.max_shards_per_node: 5000
action.destructive_requires_name: false
END
if [ -d modules/x-pack-security ]; then echo 'xpack.security.enabled: false' >>config/elasticsearch.yml; fi
export ES_JAVA_HOME=${ES_JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v java)")")")}
export JAVA_HOME=$ES_JAVA_HOME # for versions before 7.12
export ES_JAVA_OPTS=${ES_JAVA_OPTS:--Xms1g -Xmx1g}
if [ "$(id -u)" = 0 ]; then
  chown -R nobody "$dir"
  exec setpriv --reuid=nobody --regid=nogroup --clear-groups bin/elasticsearch
fi
exec bin/elasticsearch
