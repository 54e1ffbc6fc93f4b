#!/usr/bin/env bash
# Prints the path of goreleaser, helm or promtool, and first gets it into the user's cache if need be.
# The first two come from conda-forge, or else are compiled from the Go module proxy. promtool is Debian's, unless it is on the PATH.
set -euo pipefail

name=$1
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pplproxy/tools

from_conda_or_go() {
  local conda
  if conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "getting $1 from conda-forge" >&2
    CONDA_PKGS_DIRS=$cache/downloads MAMBA_ROOT_PREFIX=$cache "$conda" create -q -y -p "$prefix" --override-channels -c conda-forge "$1" &&
      return
  fi
  echo "compiling $2, which takes some minutes" >&2
  GOBIN=$prefix/bin go install "$2"
}

# from_debian unpacks the package, since installing it would also start a Prometheus server.
from_debian() {
  if ! command -v apt-get >/dev/null; then
    echo "put promtool on the PATH; it comes with Prometheus" >&2
    exit 1
  fi
  echo "getting promtool from Debian's packages" >&2
  mkdir -p "$prefix/bin"
  cd "$prefix"
  apt-get download -qq promtool 2>/dev/null || apt-get download -qq prometheus
  dpkg-deb --extract ./*.deb unpacked
  mv unpacked/usr/bin/promtool bin
  rm -rf unpacked ./*.deb
}

case $name in
  goreleaser) version=2.11.2 get=(from_conda_or_go "goreleaser=$version" "github.com/goreleaser/goreleaser/v2@v$version") ;;
  helm) version=4.2.0 get=(from_conda_or_go "kubernetes-helm=$version" "helm.sh/helm/v4/cmd/helm@v$version") ;;
  promtool)
    command -v promtool && exit
    version=debian get=(from_debian)
    ;;
  *) echo "usage: $0 goreleaser|helm|promtool" >&2 && exit 2 ;;
esac

prefix=$cache/$name-$version
if [ ! -x "$prefix/bin/$name" ]; then
  rm -rf "$prefix"
  mkdir -p "$cache"
  "${get[@]}" >&2
fi
echo "$prefix/bin/$name"
