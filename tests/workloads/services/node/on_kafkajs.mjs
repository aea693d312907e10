// A service on KafkaJS. See ../README.md.
import {readFileSync} from 'node:fs';

import {Kafka, logLevel} from 'kafkajs';

import {startBackground} from './background.mjs';
import {handle, handleAll} from './handler.mjs';
import {given} from './settings.mjs';

const eachMessage = ({message}) => handle(message.value);
const shapes = {
  loop: {eachMessage},
  partition: {eachMessage, partitionsConsumedConcurrently: 3},
  async: {eachMessage: async (each) => void eachMessage(each)},
  batch: {eachBatch: ({batch}) => handleAll(batch.messages.map(({value}) => value))},
};

startBackground();
const ssl = given.certificate && {ca: [readFileSync(given.certificate)]};
const consumer = new Kafka({brokers: [given.brokers], ssl, logLevel: logLevel.WARN}).consumer({groupId: given.group});
await consumer.connect();
await consumer.subscribe({topic: given.topic, fromBeginning: true});
await consumer.run(shapes[given.shape]);
