"""DuckDB as a side of the benchmark: duckdb_side.py DATABASE.

Runs each line of its input, a statement as a JSON string, and prints the rows as a line of JSON.
"""

import json
import sys

import duckdb

connection = duckdb.connect(sys.argv[1])
connection.execute("SET enable_progress_bar = false")
for line in sys.stdin:
    rows = connection.execute(json.loads(line)).fetchall()
    print(json.dumps({"datarows": rows}, default=str), flush=True)
