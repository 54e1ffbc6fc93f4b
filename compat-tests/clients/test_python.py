"""opensearch-py and opensearchsql, through the proxy at PPLPROXY_URL."""

import os
import subprocess
import tempfile
import unittest
import uuid

import pexpect
from opensearchpy import NotFoundError, OpenSearch, RequestError, helpers

URL = os.environ["PPLPROXY_URL"]
INDEX = f"clients-{uuid.uuid4().hex}"
TOTAL = {"query": f"source={INDEX} | stats sum(price) as total"}


class Clients(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.client = OpenSearch(URL, http_compress=True, timeout=60)
        cls.client.indices.create(index=INDEX)
        cls.addClassCleanup(cls.client.indices.delete, index=INDEX)
        documents = [{"_index": INDEX, "_id": f"a/{n}", "price": n} for n in range(25)]
        helpers.bulk(cls.client, documents, refresh=True)

    def test_ordinary_work(self):
        self.assertEqual(self.client.get(index=INDEX, id="a/7")["_source"], {"price": 7})
        self.assertEqual(self.client.search(index=INDEX, q="price:>19")["hits"]["total"]["value"], 5)
        self.assertEqual(len(list(helpers.scan(self.client, index=INDEX, size=10))), 25)
        self.assertFalse(self.client.indices.exists(index=INDEX + "-missing"))
        with self.assertRaises(NotFoundError):
            self.client.search(index=INDEX + "-missing")

    def test_ppl(self):
        ppl = self.client.ppl
        self.assertEqual(ppl.query(body=TOTAL)["datarows"], [[300]])
        self.assertEqual(ppl.query(body=TOTAL, format="csv"), "total\n300")
        self.assertEqual(ppl.query(body=TOTAL, format="ndjson"), '{"total":300}\n')
        self.assertEqual(ppl.query(body=TOTAL, filter_path="size", human=True), {"size": 1})
        self.assertIn(INDEX, ppl.explain(body=TOTAL)["calcite"]["logical"])
        self.assertGreaterEqual(ppl.get_stats()["ppl_request_total"], 5)

    def test_ppl_errors(self):
        with self.assertRaises(RequestError) as caught:
            self.client.ppl.query(body={"query": f"source={INDEX} | fields prise"})
        self.assertIn('did you mean "price"', str(caught.exception))
        with self.assertRaises(NotFoundError):
            self.client.ppl.query(body={"query": f"source={INDEX}-missing"})

    def test_sniffing_stays_on_the_proxy(self):
        client = OpenSearch(URL, sniff_on_start=True, sniff_timeout=60, timeout=60)
        self.assertEqual(client.ppl.query(body=TOTAL)["datarows"], [[300]])

    def test_sql(self):
        sql = self.client.sql
        parameters = [{"type": "integer", "value": 3}]
        page = sql.query(body={"query": f"SELECT price FROM {INDEX} WHERE price >= ?", "parameters": parameters, "fetch_size": 10})
        rows = page["datarows"]
        while "cursor" in page:
            page = sql.query(body={"cursor": page["cursor"]})
            rows += page["datarows"]
        self.assertEqual(sorted(rows), [[price] for price in range(3, 25)])
        cursor = sql.query(body={"query": f"SELECT price FROM {INDEX}", "fetch_size": 1})["cursor"]
        self.assertEqual(sql.close(body={"cursor": cursor}), {"succeeded": True})

    def test_opensearchsql_with_sql(self):
        def run(query, *options):
            with tempfile.TemporaryDirectory() as home:
                command = [os.environ["OPENSEARCHSQL"], URL, "--query", query, *options]
                return subprocess.run(command, env={"HOME": home, "LC_ALL": "C.UTF-8"}, capture_output=True, text=True, check=False).stdout

        pairs = f"SELECT count(*) AS pairs FROM {INDEX} a JOIN {INDEX} b ON a.price <= b.price"
        self.assertRegex(run(pairs), r"(?s)total rows = 1/1.*pairs.* 325 ")
        self.assertEqual(run(pairs, "--format", "csv"), "pairs\n325\n")
        self.assertIn("'children'", run(pairs, "--explain"))
        self.assertIn('did you mean "price"', run(f"SELECT prise FROM {INDEX}"))

    def test_opensearchsql_with_ppl(self):
        # Its --query option always sends SQL, so PPL has to be typed at its prompt.
        with tempfile.TemporaryDirectory() as home:
            arguments = [URL, "--language", "ppl"]
            env = {"HOME": home, "LC_ALL": "C.UTF-8", "TERM": "xterm"}
            with pexpect.spawn(os.environ["OPENSEARCHSQL"], arguments, env=env, timeout=60) as prompt:
                prompt.expect("opensearchsql>")
                prompt.send(TOTAL["query"] + ";\r")
                prompt.expect("total rows = 1/1")
                prompt.expect(" 300 ")


if __name__ == "__main__":
    unittest.main()
