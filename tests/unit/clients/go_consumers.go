// Consumers of three libraries on one topic of two partitions, whose handlers hang at partition 0's offset 5 and say
// so. With "flow" they never hang, and keep the offset that each partition last gave them where a test can read it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/IBM/sarama"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
)

var (
	brokers = []string{os.Args[1]}
	flows   = os.Args[2] == "flow"
	ctx     = context.Background()
	settled sync.WaitGroup
	closers = make(chan func(), 8)
	taken   = map[string]*[2]int64{"sarama": {-1, -1}, "franz": {-1, -1}, "kafka-go": {-1, -1}}
)

var untilSignal, _ = signal.NotifyContext(ctx, syscall.SIGUSR1)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func settle(role string) {
	text := make([]byte, 64)
	fmt.Println(role, strings.Fields(string(text[:runtime.Stack(text, false)]))[1])
	settled.Done()
}

func handle(group string, partition int32, offset int64) {
	atomic.StoreInt64(&taken[group][partition], offset)
	if flows {
		time.Sleep(50 * time.Microsecond)
	} else if partition == 0 && offset == 5 {
		settle(group)
		time.Sleep(time.Hour)
	}
}

var committed = make(chan struct{})

type claims struct{ group sarama.ConsumerGroup }

func (claims) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (claims) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (c claims) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for {
		select {
		case message := <-claim.Messages():
			// A commit takes every partition's marks.
			if !flows && message.Partition == 0 {
				<-committed
			}
			handle("sarama", message.Partition, message.Offset)
			session.MarkMessage(message, "")
			if !flows && message.Partition == 1 && message.Offset == 2 {
				session.Commit()
				close(committed)
				c.group.Pause(map[string][]int32{"orders": {1}})
				settle("sarama-idle")
			}
		case <-session.Context().Done():
			return nil
		}
	}
}

func withSarama() {
	config := sarama.NewConfig()
	config.ClientID = "till"
	config.Version = sarama.V2_0_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Offsets.AutoCommit.Enable = false
	group := must(sarama.NewConsumerGroup(brokers, "sarama", config))
	panic(group.Consume(ctx, []string{"orders"}, claims{group}))
}

func franzClient(options ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(brokers...), kgo.ClientID("till"),
		kgo.MaxVersions(kversion.V2_0_0()))...))
}

func withFranz() {
	client := franzClient(kgo.ConsumerGroup("franz"), kgo.ConsumeTopics("orders"))
	closers <- client.Close
	if !flows {
		client.PauseFetchPartitions(map[string][]int32{"orders": {1}})
	}
	for {
		client.PollRecords(ctx, 1).EachRecord(func(record *kgo.Record) {
			if record.Offset == 3 {
				client.CommitRecords(ctx, record)
			}
			handle("franz", record.Partition, record.Offset)
		})
	}
}

//go:noinline
func next(reader *kafka.Reader) kafka.Message { return must(reader.FetchMessage(ctx)) }

func withKafkaGo() {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: brokers, GroupID: "kafka-go", Topic: "orders",
		Dialer: &kafka.Dialer{ClientID: "till"}, MaxWait: time.Second})
	for {
		message := next(reader)
		handle("kafka-go", int32(message.Partition), message.Offset)
	}
}

//go:noinline
func repeat(take func() bool, role string) {
	for {
		if !take() {
			settle(role)
			time.Sleep(time.Hour)
		}
	}
}

func pollsThroughClosure(client *kgo.Client) {
	repeat(func() bool { return !client.PollFetches(nil).Empty() }, "closure")
}

type poller interface {
	PollFetches(context.Context) kgo.Fetches
}

// Only seeing it poll can tell what this one is for.
//
//go:noinline
func pollsThroughInterface(client poller) {
	for settle("interface"); ; time.Sleep(time.Hour) {
		client.PollFetches(untilSignal)
	}
}

// These take no records, though their functions poll.
func waitsBeforeItsLoop(client *kgo.Client) {
	settle("before")
	time.Sleep(time.Hour)
	for {
		client.PollFetches(ctx)
	}
}

func pollsOnce(client *kgo.Client) {
	client.PollFetches(nil)
	settle("once")
	time.Sleep(time.Hour)
}

func leavesPollingToAnother(client *kgo.Client) {
	go func() {
		for {
			client.PollFetches(ctx)
		}
	}()
	repeat(func() bool { return false }, "starter")
}

func awaitsRecords(client *kgo.Client) {
	settle("idle")
	for {
		client.PollFetches(ctx)
	}
}

func main() {
	for group, offsets := range taken {
		fmt.Println("taken-"+group, uintptr(unsafe.Pointer(offsets)))
	}
	closing := make(chan os.Signal, 1)
	signal.Notify(closing, syscall.SIGUSR1)
	if settled.Add(6); flows {
		go func() {
			for ; ; time.Sleep(5 * time.Millisecond) {
				runtime.GC()
			}
		}()
	} else {
		settled.Add(4)
	}
	go withSarama()
	go withFranz()
	go withKafkaGo()
	go waitsBeforeItsLoop(franzClient())
	go pollsOnce(franzClient())
	go leavesPollingToAnother(franzClient())
	go pollsThroughClosure(franzClient())
	go pollsThroughInterface(franzClient())
	go awaitsRecords(franzClient())
	settled.Wait()
	fmt.Println("ready")
	for parent := os.Getppid(); parent == os.Getppid(); {
		select {
		case <-closing:
			(<-closers)()
		case <-time.After(time.Second):
		}
	}
}
