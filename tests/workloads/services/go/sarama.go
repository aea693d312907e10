package main

import (
	"context"
	"time"

	"github.com/IBM/sarama"
)

func init() { libraries["sarama"] = consumeWithSarama }

// Sarama runs one of these for each partition, on a goroutine of its own.
type claimHandler func(sarama.ConsumerGroupSession, <-chan *sarama.ConsumerMessage)

func (claimHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (claimHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (consume claimHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	consume(session, claim.Messages())
	return nil
}

func oneByOne(take func(int32, []byte)) claimHandler {
	return func(session sarama.ConsumerGroupSession, messages <-chan *sarama.ConsumerMessage) {
		for message := range messages {
			take(message.Partition, message.Value)
			session.MarkMessage(message, "")
		}
	}
}

func flushOnTicks(session sarama.ConsumerGroupSession, messages <-chan *sarama.ConsumerMessage) {
	var batch []string
	var last *sarama.ConsumerMessage
	for ticks := time.Tick(milliseconds(arguments["linger"])); ; {
		select {
		case message, isOpen := <-messages:
			if !isOpen {
				return
			}
			batch, last = append(batch, string(message.Value)), message
		case <-ticks:
			if len(batch) > 0 {
				handleAll(batch)
				session.MarkMessage(last, "")
				batch = nil
			}
		}
	}
}

func consumeWithSarama() {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Net.TLS.Config = brokerTLS()
	config.Net.TLS.Enable = config.Net.TLS.Config != nil
	var handler claimHandler
	switch arguments["shape"] {
	case "batch":
		handler = flushOnTicks
	case "partition":
		handler = oneByOne(func(_ int32, value []byte) { handle(string(value)) })
	case "loop":
		queue := startWorkers(1, 0)
		handler = oneByOne(func(_ int32, value []byte) { queue <- string(value) })
	default:
		handler = oneByOne(dispatcher())
	}
	group := must(sarama.NewConsumerGroup([]string{arguments["brokers"]}, arguments["group"], config))
	for {
		check(group.Consume(context.Background(), []string{arguments["topic"]}, handler))
	}
}
