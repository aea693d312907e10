package main

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

func init() { libraries["sarama-sink"] = consumeIntoSink }

// Gathers records and posts them to the `sink` URL once a second, as a metrics agent does. A record is marked for
// commit only when the sink has taken it.
type bufferedSink struct {
	claimHandler
	mutex   sync.Mutex
	session sarama.ConsumerGroupSession
	buffer  []*sarama.ConsumerMessage
}

func (sink *bufferedSink) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for each := range claim.Messages() {
		sink.mutex.Lock()
		sink.session, sink.buffer = session, append(sink.buffer, each)
		sink.mutex.Unlock()
	}
	return nil
}

func isTaken(messages []*sarama.ConsumerMessage) bool {
	var body bytes.Buffer
	for _, each := range messages {
		body.Write(each.Value)
	}
	response, err := http.Post(arguments["sink"], "text/plain", &body)
	check(err)
	check(response.Body.Close())
	return response.StatusCode == http.StatusOK
}

func (sink *bufferedSink) flush() {
	sink.mutex.Lock()
	session, messages := sink.session, sink.buffer
	sink.mutex.Unlock()
	start := now()
	if len(messages) == 0 || !isTaken(messages) {
		return
	}
	var records [][]any
	for _, each := range messages {
		session.MarkMessage(each, "")
		records = append(records, []any{each.Topic, each.Partition, each.Offset})
	}
	sink.mutex.Lock()
	sink.buffer = sink.buffer[len(messages):]
	sink.mutex.Unlock()
	write(map[string]any{"event": "work", "start": start, "end": now(), "records": records})
}

func consumeIntoSink(group, topic string, _ func(record)) {
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	consumer, err := sarama.NewConsumerGroup([]string{arguments["brokers"]}, group, config)
	check(err)
	sink := &bufferedSink{}
	go func() {
		for range time.Tick(time.Second) {
			sink.flush()
		}
	}()
	for {
		check(consumer.Consume(context.Background(), []string{topic}, sink))
	}
}
