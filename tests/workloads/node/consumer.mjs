// A consumer on KafkaJS. See ../README.md.
import {once} from 'node:events';
import {appendFileSync, readFileSync} from 'node:fs';
import {connect} from 'node:net';
import {setTimeout} from 'node:timers/promises';

import {Kafka, logLevel} from 'kafkajs';

const given = Object.fromEntries(process.argv.slice(2).map((argument) => argument.split(/=(.*)/, 2)));
const number = (property) => (property in given ? Number(given[property]) : undefined);
const now = () => (performance.timeOrigin + performance.now()) / 1000;
const tell = (event, fields) => appendFileSync(given.truth, JSON.stringify({event, ...fields}) + '\n');

const redis = connect(number('redis'), '127.0.0.1');
const steps = {
  call(milliseconds) {
    const seconds = String(milliseconds / 1000);
    redis.write(`*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$${seconds.length}\r\n${seconds}\r\n`);
    return once(redis, 'data');
  },
  sleep: (milliseconds) => setTimeout(milliseconds),
  spin(milliseconds) {
    let sum = 0;
    for (const end = Date.now() + milliseconds; Date.now() < end;) for (let i = 0; i < 100000; i++) sum = (sum + i) | 0;
    return sum;
  },
};

async function eachMessage({topic, partition, message}) {
  const start = now();
  for (const step of String(message.value ?? '').split(';').filter(Boolean)) {
    const [name, argument] = step.split(' ');
    await steps[name](Number(argument));
  }
  tell('work', {start, end: now(), records: [[topic, partition, Number(message.offset)]]});
}

const security = given.password && {
  ssl: {ca: [readFileSync(given.certificate)]},
  sasl: {mechanism: given.mechanism.toLowerCase(), username: given.user, password: given.password},
};
const consumer = new Kafka({brokers: [given.brokers], logLevel: logLevel.NOTHING, ...security}).consumer({
  groupId: given.group,
  sessionTimeout: number('session.timeout.ms'),
  heartbeatInterval: number('heartbeat.interval.ms'),
  maxWaitTimeInMs: number('fetch.max.wait.ms'),
});
await consumer.connect();
await consumer.subscribe({topic: given.topic, fromBeginning: true});
await consumer.run({eachMessage});
