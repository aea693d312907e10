// What a service does for a record.
import {openSync, writeSync} from 'node:fs';
import {setTimeout} from 'node:timers/promises';

import {awaitKey, debit, getBalance, query, quote} from './peers.mjs';
import {given} from './settings.mjs';

const truth = openSync(given.truth, 'a');

function tell(event, value, step = '') {
  const time = (performance.timeOrigin + performance.now()) / 1000;
  writeSync(truth, JSON.stringify({event, record: String(value).split(';')[0], step, time}) + '\n');
}

function score(milliseconds) {
  let total = 0;
  for (const end = performance.now() + milliseconds; performance.now() < end;) {
    for (let i = 0; i < 100000; i++) total = (total + i) | 0;
  }
  return total;
}

const steps =
    {postgres: query, row_lock: debit, http: getBalance, grpc: quote, redis: awaitKey, sleep: setTimeout, spin: score};

async function runSteps(value) {
  for (const step of String(value).split(';').slice(1)) {
    const [name, amount] = step.split(' ');
    tell('begin', value, step);
    await steps[name](Number(amount));
    tell('end', value, step);
  }
}

export async function handleAll(values) {
  for (const value of values) await runSteps(value);
  for (const value of values) tell('done', value);
}

export const handle = (value) => handleAll([value]);
