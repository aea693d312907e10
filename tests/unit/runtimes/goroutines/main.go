// Parks a goroutine in each kind of wait, and prints Go's own dump of them. With "churn", others never rest.
package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var (
	never   = make(chan int)
	mutex   sync.Mutex
	shared  sync.RWMutex
	garbage []byte
	others  []func()
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tellSocket(function string, connection net.Conn) {
	must(connection.(*net.TCPConn).SyscallConn()).Control(func(fd uintptr) { fmt.Println("socket", function, fd) })
}

type box[T any] struct{ values chan T }

//go:noinline
func (b *box[T]) take() T { return <-b.values }

type receiver interface{ receive() }
type byValue struct{ first, second chan int }

func (v byValue) receive()    { inlinedTwice(v.first) }
func inlinedTwice(c chan int) { inlinedOnce(c) }
func inlinedOnce(c chan int)  { <-c }

var throughWrapper receiver = &byValue{never, never}

func receives()    { throughWrapper.receive() }
func generic()     { (&box[string]{make(chan string)}).take() }
func sends()       { make(chan int) <- 1 }
func sleeps()      { time.Sleep(time.Hour) }
func awaitsTimer() { <-time.After(time.Hour) }
func locks()       { mutex.Lock() }
func readLocks()   { shared.RLock() }

func selects() {
	select {
	case <-never:
	case <-time.After(time.Hour):
	}
}

func joins() {
	var group sync.WaitGroup
	group.Add(1)
	group.Wait()
}

func awaitsCondition() {
	condition := sync.NewCond(&sync.Mutex{})
	condition.L.Lock()
	condition.Wait()
}

func faults() {
	defer func() { <-never }()
	var missing *byValue
	never = missing.second
}

func callsKernel() {
	var ends [2]int
	syscall.Pipe(ends[:])
	syscall.Read(ends[0], make([]byte, 1))
}

func dial(function string) net.Conn {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	connection := must(net.Dial("tcp", listener.Addr().String()))
	tellSocket(function, connection)
	go func() {
		defer must(listener.Accept()).Close()
		<-never
	}()
	return connection
}

func readsSocket() { dial("main.readsSocket").Read(make([]byte, 1)) }

func writesSocket() {
	for connection, block := dial("main.writesSocket"), make([]byte, 1<<20); ; {
		connection.Write(block)
	}
}

var requests sync.WaitGroup

func get(function string, isHTTP2 bool) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		requests.Done()
		<-never
	}))
	server.EnableHTTP2 = isHTTP2
	server.StartTLS()
	transport := &http.Transport{ForceAttemptHTTP2: isHTTP2, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	transport.Dial = func(network, address string) (net.Conn, error) {
		connection := must(net.Dial(network, address))
		tellSocket(function, connection)
		return connection, nil
	}
	(&http.Client{Transport: transport}).Get(server.URL)
}

func getsHTTP1() { get("main.getsHTTP1", false) }
func getsHTTP2() { get("main.getsHTTP2", true) }

// Each calls the next on one line, and their frames differ in size, so a mix of two stacks shows.
//
//go:noinline
func rock(depth int) byte {
	var pad [200]byte
	pad[depth] = 1
	return paper(depth) + pad[depth/2]
}

//go:noinline
func paper(depth int) byte {
	var pad [900]byte
	pad[depth] = 1
	return scissors(depth) + pad[depth/2]
}

//go:noinline
func scissors(depth int) byte {
	if depth > 0 {
		return rock(depth-1) + 1
	}
	garbage = make([]byte, 4096)
	time.Sleep(20 * time.Microsecond)
	return 0
}

func churns(first int) {
	for round := 0; round < 200; round++ {
		rock((first + round*7) % 30)
	}
	go churns(first + 1)
}

func ticks() {
	for {
		time.Sleep(time.Millisecond)
	}
}

func dump() string {
	text := make([]byte, 1<<20)
	return string(text[:runtime.Stack(text, true)])
}

func main() {
	mutex.Lock()
	shared.Lock()
	requests.Add(2)
	for _, wait := range append(others, receives, generic, sends, sleeps, awaitsTimer, locks, readLocks, selects, joins,
		awaitsCondition, faults, callsKernel, readsSocket, writesSocket, getsHTTP1, getsHTTP2) {
		go wait()
	}
	requests.Wait()
	settled := ""
	for last := "-"; settled != last || strings.Contains(settled, "[runnable"); time.Sleep(50 * time.Millisecond) {
		last, settled = settled, strings.SplitN(dump(), "\n\n", 2)[1]
	}
	fmt.Println(settled)
	go ticks()
	if os.Args[1] == "churn" {
		for first := 0; first < 4; first++ {
			go churns(first)
		}
		go func() {
			for ; ; time.Sleep(time.Millisecond) {
				runtime.GC()
			}
		}()
	} else {
		for count := must(strconv.Atoi(os.Args[1])); count > 0; count-- {
			go receives()
		}
	}
	io.WriteString(os.Stdout, "ready\n")
	for parent := os.Getppid(); parent == os.Getppid(); {
		time.Sleep(time.Second)
	}
}
