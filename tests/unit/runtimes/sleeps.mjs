// Timers that node_test.cpp reads.
import {existsSync} from 'node:fs';
import {setTimeout as sleep} from 'node:timers/promises';

const test = process.argv[2];
const delay = (milliseconds) => new Promise((resolve) => globalThis.setTimeout(resolve, milliseconds));

async function retry() {
  await sleep(600001);
}

async function handle() {
  await retry();
}

async function throttle() {
  await delay(600002);
}

async function deadline() {
  await delay(600003);
  throw new Error('too late');
}

async function guarded() {
  await Promise.race([new Promise(() => {}), deadline(), sleep(600004)]);
}

handle();
throttle().catch(() => {});
guarded();
globalThis.setTimeout(() => {}, 600005);
let kept;
globalThis.setInterval(() => {
  kept = Array.from({length: 20000}, (_, i) => ({i, before: kept?.length}));
  if (!existsSync(`/proc/${test}`)) process.exit();
}, 5);
globalThis.setImmediate(() => console.log('ready'));
