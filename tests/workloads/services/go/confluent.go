//go:build cgo

package main

import "github.com/confluentinc/confluent-kafka-go/v2/kafka"

func init() { libraries["confluent-kafka-go"] = consumeWithConfluent }

func consumeWithConfluent() {
	config := kafka.ConfigMap{
		"bootstrap.servers": arguments["brokers"], "group.id": arguments["group"], "auto.offset.reset": "earliest",
	}
	if certificate := arguments["certificate"]; certificate != "" {
		config["security.protocol"], config["ssl.ca.location"] = "SSL", certificate
	}
	consumer := must(kafka.NewConsumer(&config))
	check(consumer.Subscribe(arguments["topic"], nil))
	dispatch := dispatcher()
	for {
		if message, isRecord := consumer.Poll(100).(*kafka.Message); isRecord {
			dispatch(message.TopicPartition.Partition, message.Value)
		}
	}
}
