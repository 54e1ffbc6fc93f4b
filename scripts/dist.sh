#!/usr/bin/env bash
# Writes the archives, the packages, the chart and their checksums to dist/. With ONLY_LINUX_AMD64 set, it leaves out the other targets.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022

VERSION=$(<cmd/pplproxy/VERSION)
export VERSION CGO_ENABLED=0
goreleaser=$(scripts/tool.sh goreleaser)
helm=$(scripts/tool.sh helm)
packaged=bin/packaged
rm -rf "$packaged"
mkdir -p "$packaged/completions"

echo "compiling pplproxy $VERSION, to write its shell completions" >&2
go build -trimpath -ldflags='-s -w' -o "$packaged/pplproxy" ./cmd/pplproxy
for shell in bash zsh fish; do
  "$packaged/pplproxy" completion "$shell" >"$packaged/completions/pplproxy.$shell"
done
"$packaged/pplproxy" completion powershell >"$packaged/completions/pplproxy.ps1"

# The libraries' licences ask to be passed on with the binary.
for system in linux darwin windows; do
  GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/pplproxy
done | sort -u | while read -r module folder; do
  printf '\n==== %s\n\n' "$module"
  find "$folder" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
done >"$packaged/THIRD-PARTY-LICENSES"

"$helm" package packaging/helm/pplproxy --destination "$packaged" >/dev/null

echo "compiling and packing each target, which takes a minute or two the first time" >&2
# A snapshot needs neither a tag nor a remote. One target at a time already uses every core.
"$goreleaser" release --snapshot --clean --parallelism 1 --timeout 2h
mv "$packaged"/*.tgz dist
rm -rf dist/*/ dist/{artifacts.json,config.yaml,metadata.json} "$packaged"
ls -1 dist
