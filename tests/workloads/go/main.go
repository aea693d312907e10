// A consumer on franz-go, sarama or kafka-go, as the `library` argument says. See ../README.md.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"time"
)

type record struct {
	topic     string
	partition int32
	offset    int64
	value     []byte
}

var arguments = map[string]string{}

// What `library` may name. Another file can add to it in init().
var libraries = map[string]func(group, topic string, take func(record)){
	"franz-go": consumeWithFranz,
	"sarama":   consumeWithSarama,
	"kafka-go": consumeWithKafkaGo,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Zero if the property is not given.
func milliseconds(property string) time.Duration {
	count, _ := strconv.Atoi(arguments[property])
	return time.Duration(count) * time.Millisecond
}

func trust() *tls.Config {
	certificate, err := os.ReadFile(arguments["certificate"])
	check(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	return &tls.Config{RootCAs: roots}
}

func dispatcher() func(record) {
	workers, _ := strconv.Atoi(arguments["workers"])
	if workers == 0 {
		return handle
	}
	handed := make(chan record, 100_000)
	for range workers {
		go func() {
			for each := range handed {
				handle(each)
			}
		}()
	}
	return func(each record) { handed <- each }
}

func idle() {
	for {
		time.Sleep(rand.N(time.Hour))
	}
}

func main() {
	for _, argument := range os.Args[1:] {
		name, value, _ := strings.Cut(argument, "=")
		arguments[name] = value
	}
	openTruth()
	idlers, _ := strconv.Atoi(arguments["idlers"])
	for range idlers {
		go idle()
	}
	consume, isKnown := libraries[arguments["library"]]
	if !isKnown {
		log.Fatal("no such library: ", arguments["library"])
	}
	if group, topic, found := strings.Cut(arguments["also"], ":"); found {
		go consume(group, topic, dispatcher())
	}
	consume(arguments["group"], arguments["topic"], dispatcher())
}
