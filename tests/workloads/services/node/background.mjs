// What a service does besides consuming.
import {createServer} from 'node:http';
import {setTimeout} from 'node:timers/promises';

import {query, request} from './peers.mjs';
import {given} from './settings.mjs';

async function repeat(argument, pause, job) {
  while (argument in given) {
    await job(given[argument]);
    await setTimeout(pause);
  }
}

async function route({url}, reply) {
  if (url.startsWith('/orders')) await query(Number(url.split('ms=')[1]));
  reply.end('ok');
}

export function startBackground() {
  repeat('long_poll', 0, request);
  repeat('metrics', Number(given.every), (url) => request(url, {method: 'POST', body: 'up 1\n'}));
  repeat('query', Number(given.every), query);
  if (given.listen) createServer(route).listen(Number(given.listen), '127.0.0.1');
}
