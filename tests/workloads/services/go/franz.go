package main

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

func init() { libraries["franz-go"] = consumeWithFranz }

func consumeWithFranz() {
	options := []kgo.Opt{
		kgo.SeedBrokers(arguments["brokers"]), kgo.ConsumerGroup(arguments["group"]), kgo.ConsumeTopics(arguments["topic"]),
	}
	if config := brokerTLS(); config != nil {
		options = append(options, kgo.DialTLSConfig(config))
	}
	client := must(kgo.NewClient(options...))
	if arguments["shape"] == "batch" {
		inBatches(func(lingering context.Context) (values [][]byte) {
			client.PollFetches(lingering).EachRecord(func(record *kgo.Record) { values = append(values, record.Value) })
			return values
		}, func() { check(client.CommitUncommittedOffsets(context.Background())) })
	}
	dispatch := dispatcher()
	for {
		client.PollFetches(context.Background()).EachRecord(func(record *kgo.Record) {
			dispatch(record.Partition, record.Value)
		})
	}
}
