package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

var (
	truth *os.File
	// One pool for the whole process, as database/sql keeps.
	idleConnections = make(chan net.Conn, 64)
)

func openTruth() {
	var err error
	truth, err = os.OpenFile(arguments["truth"], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	check(err)
}

func now() float64 { return float64(time.Now().UnixMicro()) / 1e6 }

func write(event map[string]any) { check(json.NewEncoder(truth).Encode(event)) }

func tell(event string) { write(map[string]any{"event": event, "time": now()}) }

func call(duration time.Duration) {
	var redis net.Conn
	var err error
	select {
	case redis = <-idleConnections:
	default:
		redis, err = net.Dial("tcp", "127.0.0.1:"+arguments["redis"])
		check(err)
	}
	seconds := fmt.Sprint(duration.Seconds())
	_, err = fmt.Fprintf(redis, "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$%d\r\n%s\r\n", len(seconds), seconds)
	check(err)
	_, err = redis.Read(make([]byte, 64))
	check(err)
	idleConnections <- redis
}

//go:noinline
func spin(duration time.Duration) (sum int) {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		for i := range 100_000 {
			sum += i * i
		}
	}
	return sum
}

// The stack grows, and the collections that follow shrink it again while the goroutine is back in its client.
//
//go:noinline
func recurse(depth int) byte {
	var frame [1024]byte
	if depth == 0 {
		time.AfterFunc(2*time.Millisecond, runtime.GC)
		return 0
	}
	frame[depth%len(frame)] = recurse(depth - 1)
	return frame[depth/2%len(frame)]
}

func handle(each record) {
	start := now()
	for _, step := range strings.FieldsFunc(string(each.value), func(letter rune) bool { return letter == ';' }) {
		name, argument, _ := strings.Cut(step, " ")
		count, err := strconv.Atoi(argument)
		check(err)
		switch duration := time.Duration(count) * time.Millisecond; name {
		case "call":
			call(duration)
		case "spin":
			spin(duration)
		case "recurse":
			recurse(count)
		case "sleep":
			time.Sleep(duration)
		default:
			log.Fatal("no such step: ", name)
		}
	}
	records := [][]any{{each.topic, each.partition, each.offset}}
	write(map[string]any{"event": "work", "start": start, "end": now(), "records": records})
}
