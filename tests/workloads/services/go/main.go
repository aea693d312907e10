// A service on the Kafka client that the `library` argument names. See ../README.md.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

var (
	arguments = map[string]string{}
	libraries = map[string]func(){}
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func milliseconds(text string) time.Duration {
	return time.Duration(must(strconv.Atoi(text))) * time.Millisecond
}

// Nil for plaintext.
func brokerTLS() *tls.Config {
	if arguments["certificate"] == "" {
		return nil
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(arguments["certificate"])))
	return &tls.Config{RootCAs: roots}
}

func main() {
	for _, argument := range os.Args[1:] {
		name, value, _ := strings.Cut(argument, "=")
		arguments[name] = value
	}
	consume, isKnown := libraries[arguments["library"]]
	if !isKnown {
		log.Fatal("no such library: ", arguments["library"])
	}
	truth = must(os.OpenFile(arguments["truth"], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644))
	startBackground()
	consume()
}
