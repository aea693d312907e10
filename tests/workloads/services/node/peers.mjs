// Calls to the peers. A library is loaded when it is first used, so a service has only those it needs.
import {createRequire} from 'node:module';
import {promisify} from 'node:util';

import {given} from './settings.mjs';

const require = createRequire(import.meta.url);

function lazily(make) {
  let made;
  return () => (made ??= make());
}

const connectionString = `postgres://shop@${given.postgres}/postgres`;
const database = lazily(() => new (require('pg').Pool)({connectionString, max: 40}));
const pricing = lazily(() => {
  const {Client, Metadata, credentials} = require('@grpc/grpc-js');
  const client = new Client(given.grpc, credentials.createInsecure());
  return {call: promisify(client.makeUnaryRequest.bind(client)), Metadata};
});
// Redis serves a connection's commands in turn, so each blocking command needs its own.
const idleCaches = [];

export const query = (milliseconds) => database().query('SELECT pg_sleep($1)', [milliseconds / 1000]);
export const debit = () => database().query('UPDATE accounts SET balance = balance - 1 WHERE id = 1');
export const request = async (url, options) => (await globalThis.fetch(url, options)).text();
export const getBalance = (milliseconds) => request(`http://${given.http}/accounts/7/balance?ms=${milliseconds}`);

export async function awaitKey(milliseconds) {
  const cache = idleCaches.pop() ?? new (require('ioredis'))(`redis://${given.redis}`);
  await cache.blpop('empty', milliseconds / 1000);
  idleCaches.push(cache);
}

export function quote(milliseconds) {
  const {call, Metadata} = pricing();
  const metadata = new Metadata();
  metadata.set('ms', String(milliseconds));
  return call('/shop.Pricing/Quote', (text) => globalThis.Buffer.from(text), String, '', metadata);
}
