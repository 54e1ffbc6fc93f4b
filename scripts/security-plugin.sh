#!/usr/bin/env bash
# Prints the path of the security plugin's zip, which Maven gets from Maven Central.
set -euo pipefail

version=2.19.1.0
repository=${MAVEN_REPOSITORY:-$HOME/.m2/repository}
zip=$repository/org/opensearch/plugin/opensearch-security/$version/opensearch-security-$version.zip
if [ ! -f "$zip" ]; then
  mvn -q dependency:get -Dmaven.repo.local="$repository" -Dtransitive=false \
    -Dartifact="org.opensearch.plugin:opensearch-security:$version:zip" >&2
fi
echo "$zip"
