package main

// Three operations on one peer, of which the second takes the time that is asked for. All carry the `secret`.

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

var (
	postgres = sync.OnceValue(func() *sql.DB {
		return must(sql.Open("pgx", "postgres://shop@"+arguments["postgres"]+"/postgres"))
	})
	mariadb = sync.OnceValue(func() *sql.DB {
		return must(sql.Open("mysql", "shop@tcp("+arguments["mysql"]+")/shop"))
	})
	documents = sync.OnceValue(func() *mongo.Database {
		return must(mongo.Connect(options.Client().ApplyURI("mongodb://" + arguments["mongodb"]))).Database("shop")
	})
)

func inSQL(database *sql.DB, sleep, first, second string, delay time.Duration) {
	secret := arguments["secret"]
	must(database.Exec("SELECT count(*) FROM orders WHERE buyer = '" + secret + "' /* " + secret + " */"))
	hold := fmt.Sprintf("UPDATE stock SET held = held + 1 WHERE %s(%s) IS NOT NULL AND item <> %s", sleep, first, second)
	must(database.Exec(hold, delay.Seconds(), secret)) // holds stock in SQL
	must(database.Exec("INSERT INTO orders VALUES ("+first+")", secret))
}

func inRedis(delay time.Duration) {
	secret := arguments["secret"]
	cache().Get(context.Background(), secret)
	cache().Do(context.Background(), "BLPOP", secret+"-stock", delay.Seconds()) // holds stock in Redis
	check(cache().Set(context.Background(), secret, secret, 0).Err())
}

func inMongodb(delay time.Duration) {
	buyer, slowly := bson.M{"buyer": arguments["secret"]}, bson.M{}
	if delay > time.Millisecond {
		slowly["$where"] = fmt.Sprintf("sleep(%d) || true", delay.Milliseconds())
	}
	orders, stock := documents().Collection("orders"), documents().Collection("stock")
	orders.FindOne(context.Background(), buyer)
	must(stock.UpdateOne(context.Background(), slowly, bson.M{"$set": buyer})) // holds stock in MongoDB
	must(orders.InsertOne(context.Background(), buyer))
}

var web = sync.OnceValue(func() *http.Client {
	if arguments["http2"] == "" {
		return http.DefaultClient
	}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	return &http.Client{Transport: transport}
})

func send(method, path string) (isOK bool) {
	request := must(http.NewRequest(method, arguments["web"]+path, strings.NewReader(arguments["secret"])))
	request.Header.Set("Cookie", "id="+arguments["secret"])
	response, err := web().Do(request)
	if err != nil {
		return false
	}
	readReply(response, nil)
	return response.StatusCode == http.StatusOK
}

func order(step, amount string) {
	switch step {
	case "order_postgres":
		inSQL(postgres(), "pg_sleep", "$1", "$2", milliseconds(amount))
	case "order_mysql":
		inSQL(mariadb(), "SLEEP", "?", "?", milliseconds(amount))
	case "order_redis":
		inRedis(milliseconds(amount))
	case "order_mongodb":
		inMongodb(milliseconds(amount))
	case "order_http":
		send("GET", "/accounts/"+arguments["secret"]+"/balance?ms=0&token="+arguments["secret"])
		send("PUT", "/stock/42?ms="+amount)
		send("POST", "/orders?ms=0")
	case "order_grpc":
		invoke("/shop.Pricing/Quote", "0")
		invoke("/shop.Stock/Hold", amount)
		invoke("/shop.Orders/Add", "0")
	case "insist":
		for tries := 0; tries < 4 && !send("PUT", "/stock/42?ms=0&status="+amount); tries++ {
			time.Sleep(200 * time.Millisecond)
		}
	default:
		log.Fatal("no such step: ", step)
	}
}
