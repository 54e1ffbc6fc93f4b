#!/usr/bin/env bash
# Prints the path of a Python that has DuckDB's package from PyPI, for the benchmark.
set -euo pipefail

version=2.0.1
venv=${XDG_CACHE_HOME:-$HOME/.cache}/pplproxy/duckdb-$version
if ! "$venv/bin/python" -c 'import duckdb' 2>/dev/null; then
  python3 -m venv "$venv" >&2
  "$venv/bin/pip" install --quiet "duckdb==$version" >&2
fi
echo "$venv/bin/python"
