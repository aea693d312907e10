package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

var rates struct {
	sync.Mutex
	version int
}

func readRates() int {
	rates.Lock()
	defer rates.Unlock()
	return rates.version
}

func refreshRates(url string) {
	rates.Lock()
	defer rates.Unlock()
	readReply(http.Get(url))
	rates.version++
}

// If the argument is given, runs the job on it for ever, with that pause after each run.
func repeat(argument string, pause time.Duration, job func(string)) {
	if value, isGiven := arguments[argument]; isGiven {
		go func() {
			for {
				job(value)
				time.Sleep(pause)
			}
		}()
	}
}

func startBackground() {
	pause := milliseconds(arguments["every"])
	repeat("long_poll", 0, func(url string) { readReply(http.Get(url)) })
	repeat("metrics", pause, func(url string) { readReply(http.Post(url, "text/plain", strings.NewReader("up 1\n"))) })
	repeat("query", pause, func(amount string) { query(milliseconds(amount)) })
	repeat("refresh", pause, refreshRates)
	if port, isGiven := arguments["listen"]; isGiven {
		http.HandleFunc("/healthz", func(reply http.ResponseWriter, _ *http.Request) { fmt.Fprint(reply, "ok") })
		http.HandleFunc("/orders", func(reply http.ResponseWriter, request *http.Request) {
			query(milliseconds(request.FormValue("ms")))
			fmt.Fprint(reply, "[]")
		})
		go func() { check(http.ListenAndServe("127.0.0.1:"+port, nil)) }()
	}
}
