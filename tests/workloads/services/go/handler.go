package main

import (
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"time"
)

var truth *os.File

func tell(event, value, step string) {
	record, _, _ := strings.Cut(value, ";")
	now := float64(time.Now().UnixMicro()) / 1e6
	check(json.NewEncoder(truth).Encode(map[string]any{"event": event, "record": record, "step": step, "time": now}))
}

func score(duration time.Duration) (digest [sha256.Size]byte) {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		for range 1000 {
			digest = sha256.Sum256(digest[:])
		}
	}
	return digest
}

func runSteps(value string) {
	for _, step := range strings.Split(value, ";")[1:] {
		tell("begin", value, step)
		switch name, amount, _ := strings.Cut(step, " "); name {
		case "postgres":
			query(milliseconds(amount))
		case "row_lock":
			debit()
		case "http":
			readReply(http.Get("http://" + arguments["http"] + "/accounts/7/balance?ms=" + amount))
		case "grpc":
			invoke("/shop.Pricing/Quote", amount)
		case "redis":
			awaitKey(milliseconds(amount))
		case "sleep":
			time.Sleep(milliseconds(amount))
		case "spin":
			score(milliseconds(amount))
		case "lock":
			readRates()
		default:
			order(name, amount)
		}
		tell("end", value, step)
	}
}

func handle(value string) {
	runSteps(value)
	tell("done", value, "")
}

func handleAll(values []string) {
	for _, value := range values {
		runSteps(value)
	}
	for _, value := range values {
		tell("done", value, "")
	}
}
