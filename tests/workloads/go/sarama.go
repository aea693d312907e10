package main

import (
	"context"

	"github.com/IBM/sarama"
)

type claimHandler func(record)

func (claimHandler) Setup(sarama.ConsumerGroupSession) error {
	tell("assign")
	return nil
}

func (claimHandler) Cleanup(sarama.ConsumerGroupSession) error {
	tell("revoke")
	return nil
}

func (take claimHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for each := range claim.Messages() {
		take(record{each.Topic, each.Partition, each.Offset, each.Value})
		session.MarkMessage(each, "")
	}
	return nil
}

func consumeWithSarama(group, topic string, take func(record)) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	if session := milliseconds("session.timeout.ms"); session > 0 {
		config.Consumer.Group.Session.Timeout = session
		config.Consumer.Group.Heartbeat.Interval = milliseconds("heartbeat.interval.ms")
	}
	consumer, err := sarama.NewConsumerGroup([]string{arguments["brokers"]}, group, config)
	check(err)
	for {
		check(consumer.Consume(context.Background(), []string{topic}, claimHandler(take)))
	}
}
