"""Prints tables, random queries on them and SQLite's answers, as JSON: generate.py SEED COUNT."""

import json
import random
import sqlite3
import sys

from queries import INT, REAL, TEXT, WORDS, Generator

MOST_ROWS, MOST_STEPS = 1000, 200_000
KEYWORD = {"type": "keyword"}
# As a cluster maps a string that it has not seen before.
TEXT_WITH_KEYWORD = {"type": "text", "fields": {"keyword": {"type": "keyword", "ignore_above": 256}}}
MAPPINGS = {
    "~orders": {"id": {"type": "long"}, "n": {"type": "integer"}, "x": {"type": "double"}, "k": KEYWORD, "s": TEXT_WITH_KEYWORD},
    "~items": {"id": {"type": "integer"}, "m": {"type": "long"}, "y": {"type": "float"}, "k": KEYWORD},
    "~tags": {"n": {"type": "long"}, "x": {"type": "double"}, "s": TEXT_WITH_KEYWORD},
    "~none": {"n": {"type": "long"}, "x": {"type": "double"}, "k": KEYWORD},
}
SIZES = {"~orders": 16, "~items": 10, "~tags": 6, "~none": 0}
KIND_OF = {"long": INT, "integer": INT, "double": REAL, "float": REAL, "keyword": TEXT, "text": TEXT}


def document(r, columns, number):
    made = {}
    for name, kind in columns:
        if name == "id":
            made[name] = number
        elif r.random() < 0.8:
            made[name] = {INT: r.randint(-1, 4), REAL: r.randint(-4, 8) / 4, TEXT: r.choice(WORDS)}[kind]
        elif r.random() < 0.5:
            made[name] = None
    return made


def load(r, database, tables):
    indices = []
    for table, columns in tables.items():
        documents = [document(r, columns, number) for number in range(SIZES[table])]
        database.execute(f"CREATE TABLE {table[1:]} ({', '.join(f'{name} {kind}' for name, kind in columns)})")
        database.executemany(
            f"INSERT INTO {table[1:]} VALUES ({', '.join('?' * len(columns))})",
            [[each.get(name) for name, _ in columns] for each in documents],
        )
        mapping = json.dumps({"properties": MAPPINGS[table]})
        indices.append({"name": table, "mapping": mapping, "documents": [json.dumps(each) for each in documents]})
    return indices


def answer(database, text):
    """Returns None for a query that is too much work."""
    steps = iter(range(MOST_STEPS // 1000))
    database.set_progress_handler(lambda: next(steps, None) is None, 1000)
    try:
        rows = database.execute(text.replace("~", "")).fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            return None
        error.add_note(text)
        raise
    return rows if len(rows) <= MOST_ROWS else None


def main(seed, count):
    r, database = random.Random(seed), sqlite3.connect(":memory:")
    tables = {table: [(name, KIND_OF[field["type"]]) for name, field in fields.items()] for table, fields in MAPPINGS.items()}
    indices, queries = load(r, database, tables), []
    while len(queries) < count:
        text, ordered = Generator(r, tables).statement()
        rows = answer(database, text)
        if rows or (rows == [] and r.random() < 0.3):
            queries.append({"text": text, "ordered": ordered, "rows": rows})
    json.dump({"indices": indices, "queries": queries}, sys.stdout)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
