package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func consumeWithFranz(group, topic string, take func(record)) {
	options := []kgo.Opt{kgo.SeedBrokers(arguments["brokers"]), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic)}
	if session := milliseconds("session.timeout.ms"); session > 0 {
		options = append(options, kgo.SessionTimeout(session), kgo.HeartbeatInterval(milliseconds("heartbeat.interval.ms")))
	}
	if arguments["password"] != "" {
		login := scram.Auth{User: arguments["user"], Pass: arguments["password"]}
		options = append(options, kgo.DialTLSConfig(trust()), kgo.SASL(login.AsSha256Mechanism()))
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
