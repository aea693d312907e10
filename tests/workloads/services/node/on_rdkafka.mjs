// A service on node-rdkafka, in flowing mode. See ../README.md.
import Kafka from 'node-rdkafka';

import {startBackground} from './background.mjs';
import {handle} from './handler.mjs';
import {given} from './settings.mjs';

startBackground();
const consumer = new Kafka.KafkaConsumer(
    {'metadata.broker.list': given.brokers, 'group.id': given.group}, {'auto.offset.reset': 'earliest'});
let previous = Promise.resolve();
consumer.on('data', ({value}) => (previous = previous.then(() => handle(value))));
consumer.on('ready', () => consumer.subscribe([given.topic]).consume());
consumer.connect();
