package main

import (
	"context"

	"github.com/segmentio/kafka-go"
)

func init() { libraries["kafka-go"] = consumeWithKafkaGo }

func consumeWithKafkaGo() {
	dialer := *kafka.DefaultDialer
	dialer.TLS = brokerTLS()
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: []string{arguments["brokers"]}, GroupID: arguments["group"], Topic: arguments["topic"], Dialer: &dialer,
	})
	if arguments["shape"] == "batch" {
		var uncommitted []kafka.Message
		inBatches(func(lingering context.Context) [][]byte {
			message, err := reader.FetchMessage(lingering)
			if err != nil {
				return nil
			}
			uncommitted = append(uncommitted, message)
			return [][]byte{message.Value}
		}, func() {
			check(reader.CommitMessages(context.Background(), uncommitted...))
			uncommitted = nil
		})
	}
	dispatch := dispatcher()
	for {
		message := must(reader.ReadMessage(context.Background()))
		dispatch(int32(message.Partition), message.Value)
	}
}
