"""Random queries in the SQL that pplproxy and SQLite share.

A value is an INT, a REAL or a TEXT. A scope is a list of (expression, kind). Fractions are
quarters, so that sums are exact in any order. A query has one right answer: it is cut, and
its rows are numbered, only in an order over all columns.
"""

INT, REAL, TEXT = "int", "real", "text"
KINDS = [INT, INT, REAL, TEXT, TEXT]
WORDS = ["ant", "Ant", "bee", "cat", "", "o'x", "b_e"]


def literal(r, kind):
    if kind == INT:
        return str(r.randint(-2, 5))
    if kind == REAL:
        return repr(r.randint(-6, 12) / 4)
    return "'" + r.choice(WORDS).replace("'", "''") + "'"


def column_names(kinds):
    return [(f"c{i}", kind) for i, kind in enumerate(kinds)]


class Generator:
    def __init__(self, r, tables):
        self.r = r
        self.tables = dict(tables)  # of a name, its (column, kind) pairs
        self.aliases = 0

    def chance(self, share):
        return self.r.random() < share

    def column(self, scope, kind):
        fitting = [text for text, its_kind in scope if its_kind == kind]
        return self.r.choice(fitting) if fitting else None

    def value(self, scope, kind, depth=1):
        """Reads a column if the scope has one of that kind."""
        r, column = self.r, self.column(scope, kind)
        if column is None:
            return literal(r, kind)
        if depth == 0 or self.chance(0.65):
            return column
        other = self.value(scope, kind, depth - 1) if self.chance(0.5) else literal(r, kind)
        forms = [f"coalesce({column}, {other})", f"nullif({column}, {other})", f"ifnull({column}, {other})"]
        forms.append(f"CASE WHEN {self.test(scope, 0)} THEN {column} {r.choice(['', 'ELSE ' + other])} END")
        if kind == TEXT:
            forms += [f"upper({column})", f"lower({column})", f"({column} || {other})", f"substr({column}, 1, 2)"]
        else:
            forms += [f"({column} {sign} {other})" for sign in "+-*"] + [f"abs({column})", f"(- {column})"]
        if kind == INT:
            forms += [f"({column} / {other})", f"({column} % {other})"]
        return r.choice(forms)

    def test(self, scope, depth=1):
        r = self.r
        if depth > 0 and self.chance(0.35):
            left, right = self.test(scope, depth - 1), self.test(scope, depth - 1)
            return r.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})", f"NOT ({left} OR {right})"])
        kind = r.choice(scope)[1]
        left, maybe_not = self.value(scope, kind, depth), r.choice(["", "", "NOT "])
        listed = [literal(r, kind) for _ in range(r.randint(1, 3))] + ["NULL"] * self.chance(0.15)
        forms = [f"{left} {self.comparison()} {literal(r, kind)}"] * 2 + [
            f"{left} {self.comparison()} {self.value(scope, kind, 0)}",
            f"{left} IS {maybe_not}NULL",
            f"{left} {maybe_not}IN ({', '.join(listed)})",
            f"{left} {maybe_not}BETWEEN {literal(r, kind)} AND {literal(r, kind)}",
        ]
        if kind == TEXT:
            forms.append(f"{left} {maybe_not}LIKE '{r.choice(['a%', '%e', '_a%', '%', 'b_e'])}'")
        return r.choice(forms)

    def comparison(self):
        return self.r.choice(["=", "!=", "<>", "<", "<=", ">", ">="])

    def link(self, left, right):
        """Relates two scopes, most often by equal keys."""
        for _ in range(5):
            one, kind = self.r.choice(left)
            if other := self.column(right, kind):
                return f"{one} {'=' if self.chance(0.85) else self.comparison()} {other}"
        return self.test(left + right)

    def table(self, depth):
        self.aliases += 1
        alias = f"t{self.aliases}"
        if depth > 0 and self.chance(0.2):
            kinds = self.kinds()
            source, columns = f"({self.query(kinds, depth - 1)})", column_names(kinds)
        else:
            source = self.r.choice([name for name in self.tables if name != "~none" or self.chance(0.2)])
            columns = self.tables[source]
        return f"{source} {self.r.choice(['', 'AS '])}{alias}", [(f"{alias}.{name}", kind) for name, kind in columns]

    def joined(self, depth):
        text, scope = self.table(depth)
        for _ in range(self.r.choice([0, 0, 1, 1, 2] if depth > 0 else [0, 0, 0, 1])):
            other, added = self.table(depth)
            how = self.r.choice(["JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN"])
            text += f" {how} {other}"
            if how != "CROSS JOIN":
                text += f" ON {self.link(scope, added)}"
                if self.chance(0.35):
                    more = self.r.choice([self.link(scope, added), self.test(added), self.test(scope)])
                    text += f" {self.r.choice(['AND', 'AND', 'AND', 'OR'])} {more}"
            scope = scope + added
        return text, scope

    def inner_rows(self, outer):
        """The FROM and WHERE of a subquery, which may read the row outside it."""
        text, scope = self.joined(0)
        tests = [self.link(outer, scope)] * self.chance(0.6) + [self.test(scope)] * self.chance(0.5)
        return f"FROM {text}" + (" WHERE " + " AND ".join(tests) if tests else ""), scope

    def scalar(self, outer, kind):
        rows, scope = self.inner_rows(outer)
        return f"(SELECT {self.aggregate(scope, kind)} {rows})"

    def subquery_test(self, outer):
        left, kind = self.r.choice(outer)
        maybe_not, form = self.r.choice(["", "NOT "]), self.r.randrange(3)
        if form == 0:
            return f"{left} {self.comparison()} {self.scalar(outer, kind)}"
        rows, scope = self.inner_rows(outer)
        if form == 1:
            return f"{left} {maybe_not}IN (SELECT {self.value(scope, kind)} {rows})"
        return f"{maybe_not}EXISTS (SELECT {self.r.choice(['1', '*'])} {rows})"

    def where(self, scope, depth):
        tests = [self.test(scope)] * self.chance(0.4)
        if depth > 0 and self.chance(0.3):
            tests.append(self.subquery_test(scope))
        return " WHERE " + self.r.choice([" AND ", " AND ", " OR "]).join(tests) if tests else ""

    def aggregate(self, scope, kind, distinct=True):
        argument, counted = self.value(scope, kind), self.r.choice(scope)[0]
        forms = [f"min({argument})", f"max({argument})"]
        if kind != TEXT:
            forms += [f"sum({argument})"] * 2
        if kind == INT:
            forms += ["count(*)", f"count({counted})"] + [f"count(DISTINCT {counted})"] * distinct
        return self.r.choice(forms)

    def order(self, keys):
        keys = self.r.sample(keys, len(keys))
        return "ORDER BY " + ", ".join(key + self.direction() for key in keys)

    def direction(self):
        return self.r.choice(["", " ASC", " DESC"]) + self.r.choice(["", "", "", " NULLS FIRST", " NULLS LAST"])

    def window(self, scope, kind, may_number):
        r, columns = self.r, [text for text, _ in scope]
        partition = f"PARTITION BY {r.choice(columns)} " if self.chance(0.7) else ""
        some_order = self.order(r.sample(columns, min(len(columns), r.randint(1, 2))))
        forms = [f"{self.aggregate(scope, kind, distinct=False)} OVER ({partition}{r.choice(['', some_order])})"]
        if kind == INT:
            forms += [f"{name}() OVER ({partition}{some_order})" for name in ("rank", "dense_rank")]
            forms += [f"row_number() OVER ({partition}{self.order(columns)})"] * may_number
        return r.choice(forms)

    def grouped(self, scope, kinds):
        """Returns the items, and what follows WHERE."""
        keys = []
        for _ in range(self.r.choice([0, 1, 1, 2])):
            kind = self.r.choice(scope)[1]
            keys.append((self.value(scope, kind), kind))
        items = [(self.chance(0.5) and self.column(keys, kind)) or self.aggregate(scope, kind) for kind in kinds]
        if not keys:
            return items, ""
        rest = " GROUP BY " + ", ".join(key for key, _ in keys)
        measures = [(self.aggregate(scope, kind), kind) for kind in (INT, self.r.choice(KINDS))]
        if self.chance(0.3):
            rest += " HAVING " + self.test(measures + keys)
        if self.chance(0.15):
            items[-1] = self.window(measures + keys, kinds[-1], may_number=False)
        return items, rest

    def select(self, kinds, depth):
        source, scope = self.joined(depth)
        where, rest = self.where(scope, depth), ""
        items = [self.value(scope, kind) for kind in kinds]
        if self.chance(0.35):
            items, rest = self.grouped(scope, kinds)
        elif self.chance(0.3):
            for i, kind in enumerate(kinds):
                if i == 0 or self.chance(0.3):
                    items[i] = self.window(scope, kind, may_number=i == 0)
        elif depth > 0 and self.chance(0.2):
            items[0] = self.scalar(scope, kinds[0])
        listed = ", ".join(f"{item} AS c{i}" for i, item in enumerate(items))
        return f"SELECT {'DISTINCT ' * self.chance(0.15)}{listed} FROM {source}{where}{rest}"

    def query(self, kinds, depth):
        text = self.select(kinds, depth)
        while self.chance(0.18):
            text += self.r.choice([" UNION ", " UNION ALL "]) + self.select(kinds, max(depth - 1, 0))
        if self.chance(0.25):
            text += " " + self.order([self.r.choice([f"c{i}", str(i + 1)]) for i in range(len(kinds))])
            text += f" LIMIT {self.r.randint(1, 12)}" + self.r.choice(["", "", " OFFSET 2"])
        return text

    def kinds(self):
        return self.r.choices(KINDS, k=self.r.randint(1, 3))

    def statement(self):
        """Returns a query, and whether its rows come in one order."""
        named = []
        while len(named) < 2 and self.chance(0.2):
            name, kinds = f"w{len(named)}", self.kinds()
            named.append(f"{name} AS ({self.query(kinds, 1)})")
            self.tables[name] = column_names(kinds)
        start, kinds = "WITH " + ", ".join(named) + " " if named else "", self.kinds()
        text = self.query(kinds, self.r.choice([1, 1, 2]))
        if self.chance(0.1):  # a mean is not exact, so nothing is computed from it
            means = [f"avg(c{i})" for i, kind in enumerate(kinds) if kind != TEXT]
            return f"{start}SELECT {', '.join(['count(*)', *means])} FROM ({text}) AS counted", False
        return start + text, not text.rpartition(" LIMIT ")[2].strip("0123456789 OFSET")
