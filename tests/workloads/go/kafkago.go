package main

import (
	"context"

	"github.com/segmentio/kafka-go"
)

func consumeWithKafkaGo(group, topic string, take func(record)) {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:           []string{arguments["brokers"]},
		GroupID:           group,
		Topic:             topic,
		MaxWait:           milliseconds("fetch.max.wait.ms"),
		SessionTimeout:    milliseconds("session.timeout.ms"),
		HeartbeatInterval: milliseconds("heartbeat.interval.ms"),
	})
	for {
		// A commit fails during a rebalance, and the record then comes again.
		if each, err := reader.ReadMessage(context.Background()); err == nil {
			take(record{each.Topic, int32(each.Partition), each.Offset, each.Value})
		}
	}
}
