import com.mongodb.client.MongoClients;
import com.mongodb.client.MongoDatabase;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.bson.Document;
import redis.clients.jedis.JedisPooled;

/** Three operations on one peer, of which the second takes the time that is asked for. All carry the `secret`. */
final class Orders {
  private static final String SECRET = Settings.text("secret");
  private static final HttpClient WEB = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
  private static Connection database;
  private static JedisPooled cache;
  private static MongoDatabase documents;

  private Orders() {}

  static void run(String step, int amount) {
    try {
      switch (step) {
        case "order_postgres": inSql("postgresql://" + Settings.text("postgres") + "/postgres", amount); break;
        case "order_mysql": inSql("mariadb://" + Settings.text("mysql") + "/shop", amount); break;
        case "order_redis": inRedis(amount); break;
        case "order_mongodb": inMongodb(amount); break;
        case "order_http": overHttp(amount); break;
        case "order_grpc": overGrpc(amount); break;
        case "impossible": askTheImpossible(); break;
        case "insist": insist(amount); break;
        default: throw new IllegalArgumentException(step);
      }
    } catch (SQLException | IOException | InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private static void inSql(String url, int milliseconds) throws SQLException {
    if (database == null)
      database = DriverManager.getConnection("jdbc:" + url + "?user=shop");
    String sleep = url.startsWith("postgresql") ? "pg_sleep" : "SLEEP";
    String update = "UPDATE stock SET held = held + 1 WHERE " + sleep + "(?) IS NOT NULL AND item <> ?";
    try (Statement count = database.createStatement(); PreparedStatement hold = database.prepareStatement(update);
         PreparedStatement add = database.prepareStatement("INSERT INTO orders VALUES (?)")) {
      count.execute("SELECT count(*) FROM orders WHERE buyer = '" + SECRET + "' /* " + SECRET + " */");
      hold.setDouble(1, milliseconds / 1000.0);
      hold.setString(2, SECRET);
      hold.execute(); // holds stock in SQL
      add.setString(1, SECRET);
      add.execute();
    }
  }

  private static void askTheImpossible() {
    try (Statement division = database.createStatement()) {
      division.execute("SELECT 1 / 0");
    } catch (SQLException expected) {
      // The error is the step's purpose.
    }
  }

  private static void inRedis(int milliseconds) {
    if (cache == null)
      cache = new JedisPooled("redis://" + Settings.text("redis"));
    cache.get(SECRET);
    cache.blpop(milliseconds / 1000.0, SECRET + "-stock"); // holds stock in Redis
    cache.set(SECRET, SECRET);
  }

  private static void inMongodb(int milliseconds) {
    if (documents == null)
      documents = MongoClients.create("mongodb://" + Settings.text("mongodb")).getDatabase("shop");
    Document slowly = milliseconds > 1 ? new Document("$where", "sleep(" + milliseconds + ") || true") : new Document();
    Document change = new Document("$set", new Document("buyer", SECRET));
    documents.getCollection("orders").find(new Document("buyer", SECRET)).first();
    documents.getCollection("stock").updateOne(slowly, change); // holds stock in MongoDB
    documents.getCollection("orders").insertOne(new Document("buyer", SECRET));
  }

  private static int send(String method, String path) throws IOException, InterruptedException {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(Settings.text("web") + path));
    request.header("Cookie", "id=" + SECRET).method(method, HttpRequest.BodyPublishers.ofString(SECRET));
    return WEB.send(request.build(), HttpResponse.BodyHandlers.discarding()).statusCode();
  }

  private static void overHttp(int milliseconds) throws IOException, InterruptedException {
    send("GET", "/accounts/" + SECRET + "/balance?ms=0&token=" + SECRET);
    send("PUT", "/stock/42?ms=" + milliseconds);
    send("POST", "/orders?ms=0");
  }

  private static void overGrpc(int milliseconds) {
    Pricing.call("shop.Pricing/Quote", 0);
    Pricing.call("shop.Stock/Hold", milliseconds);
    Pricing.call("shop.Orders/Add", 0);
  }

  private static boolean holdsStock(int status) throws InterruptedException {
    try {
      return send("PUT", "/stock/42?ms=0&status=" + status) == 200;
    } catch (IOException refused) {
      return false;
    }
  }

  private static void insist(int status) throws InterruptedException {
    for (int tries = 0; tries < 4 && !holdsStock(status); tries++) Thread.sleep(200);
  }
}
