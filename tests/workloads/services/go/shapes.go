package main

import (
	"context"
	"log"
)

const workers = 4

func startWorkers(count, capacity int) chan<- string {
	queue := make(chan string, capacity)
	for range count {
		go func() {
			for value := range queue {
				handle(value)
			}
		}()
	}
	return queue
}

// What the goroutine that takes records from the client does with each.
func dispatcher() func(partition int32, value []byte) {
	switch arguments["shape"] {
	case "loop":
		return func(_ int32, value []byte) { handle(string(value)) }
	case "async":
		return func(_ int32, value []byte) { go handle(string(value)) }
	case "pool":
		queue := startWorkers(workers, 64)
		return func(_ int32, value []byte) { queue <- string(value) }
	case "partition":
		queues := map[int32]chan<- string{}
		return func(partition int32, value []byte) {
			if queues[partition] == nil {
				queues[partition] = startWorkers(1, 256)
			}
			queues[partition] <- string(value)
		}
	}
	log.Fatal("no such shape: ", arguments["shape"])
	return nil
}

// Calls `take` until `linger` has passed, handles all that it gave, and commits. For ever.
func inBatches(take func(context.Context) [][]byte, commit func()) {
	for {
		var batch []string
		lingering, cancel := context.WithTimeout(context.Background(), milliseconds(arguments["linger"]))
		for lingering.Err() == nil {
			for _, value := range take(lingering) {
				batch = append(batch, string(value))
			}
		}
		cancel()
		if len(batch) > 0 {
			handleAll(batch)
			commit()
		}
	}
}
