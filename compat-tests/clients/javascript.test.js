// The JavaScript client, and the legacy one that Query Workbench uses, through the proxy at PPLPROXY_URL.
const assert = require('node:assert/strict');
const { randomUUID } = require('node:crypto');
const { once } = require('node:events');
const { test } = require('node:test');
const { Client } = require('@opensearch-project/opensearch');
const legacy = require('elasticsearch');

const url = process.env.PPLPROXY_URL;
const orders = Array.from({ length: 25 }, (_, price) => [{ index: {} }, { price }]).flat();

test('@opensearch-project/opensearch', async (t) => {
  const client = new Client({ node: url, compression: 'gzip', suggestCompression: true });
  const index = `clients-${randomUUID()}`;
  await client.indices.create({ index });
  t.after(() => client.indices.delete({ index }));
  assert.equal((await client.bulk({ index, refresh: true, body: orders })).body.errors, false);
  assert.equal((await client.search({ index, q: 'price:>19' })).body.hits.total.value, 5);
  let scrolled = 0;
  for await (const page of client.helpers.scrollSearch({ index, size: 10, body: {} })) scrolled += page.documents.length;
  assert.equal(scrolled, 25);
  assert.equal((await client.indices.exists({ index: `${index}-missing` })).body, false);
  await assert.rejects(client.search({ index: `${index}-missing` }), /index_not_found_exception/);

  const body = { query: `source=${index} | stats sum(price) as total` };
  assert.deepEqual((await client.ppl.query({ body })).body.datarows, [[300]]);
  assert.equal((await client.ppl.query({ body, format: 'csv' })).body, 'total\n300');
  assert.match((await client.ppl.explain({ body })).body.calcite.logical, new RegExp(index));
  const before = (await client.ppl.getStats()).body.ppl_request_total;
  await assert.rejects(client.ppl.query({ body: { query: `source=${index} | fields prise` } }), { message: /did you mean "price"/ });
  assert.equal((await client.ppl.getStats()).body.ppl_request_total, before + 1, 'a failed query is sent once');

  const sniffing = new Client({ node: url, sniffOnStart: true });
  await once(sniffing, 'sniff');
  assert.deepEqual((await sniffing.ppl.query({ body })).body.datarows, [[300]]);
});

test('elasticsearch 16.7, with the calls of Query Workbench', async (t) => {
  const client = new legacy.Client({ host: url, log: [] });
  const index = `clients-${randomUUID()}`;
  await client.indices.create({ index });
  t.after(() => client.indices.delete({ index }).finally(() => client.close()));
  assert.equal((await client.bulk({ index, refresh: 'true', body: orders })).errors, false);
  const first = await client.search({ index, size: 20, scroll: '1m' });
  assert.equal((await client.scroll({ scrollId: first._scroll_id, scroll: '1m' })).hits.hits.length, 5);
  await client.clearScroll({ scrollId: first._scroll_id });
  await assert.rejects(client.search({ index: `${index}-missing` }), /index_not_found_exception/);

  const post = (path, query) => client.transport.request({ method: 'POST', path, body: { query } });
  assert.ok((await post('/_plugins/_sql', "SHOW tables LIKE '%';")).datarows.some((row) => row[2] === index));
  assert.deepEqual(await client.transport.request({ method: 'GET', path: '/_plugins/_query/_datasources' }), []);
  const query = `source=${index} | stats sum(price) as total`;
  assert.deepEqual((await post('/_plugins/_ppl', query)).datarows, [[300]]);
  assert.equal(await post('/_plugins/_ppl?format=csv', query), 'total\n300');
  assert.match((await post('/_plugins/_ppl/_explain', query)).calcite.logical, new RegExp(index));
  // Workbench shows only the error's message.
  await assert.rejects(post('/_plugins/_ppl', `source=${index} | fields prise`), { message: /prise.*did you mean "price"/ });

  const select = `SELECT sum(price) AS total FROM ${index}`;
  const { schema, datarows } = await post('/_plugins/_sql', select);
  assert.deepEqual([schema, datarows], [[{ name: 'sum(price)', alias: 'total', type: 'long' }], [[300]]]);
  assert.equal(await post('/_plugins/_sql?format=csv', select), 'total\n300');
  assert.equal(await post('/_plugins/_sql?format=raw', select), 'total\n300');
  assert.ok((await post('/_plugins/_sql/_explain', select)).root.name);
  const described = await post('/_plugins/_sql', `DESCRIBE TABLES LIKE '${index}'`);
  assert.deepEqual(described.datarows.map((row) => [row[3], row[5]]), [['price', 'long']]);
  await assert.rejects(post('/_plugins/_sql', `SELECT prise FROM ${index}`), { message: /prise.*did you mean "price"/ });
});
