package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

func consumeWithFranz(group, topic string, take func(record)) {
	options := []kgo.Opt{kgo.SeedBrokers(arguments["brokers"]), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic)}
	if session := milliseconds("session.timeout.ms"); session > 0 {
		options = append(options, kgo.SessionTimeout(session), kgo.HeartbeatInterval(milliseconds("heartbeat.interval.ms")))
	}
	client, err := kgo.NewClient(options...)
	check(err)
	for {
		for records := client.PollFetches(context.Background()).RecordIter(); !records.Done(); {
			each := records.Next()
			take(record{each.Topic, each.Partition, each.Offset, each.Value})
		}
	}
}
