import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** What a service with no framework does besides consuming. */
final class Background {
  private Background() {}

  static void start(Web web, Handler handler) throws IOException {
    int pause = Settings.number("every");
    repeat("long_poll", 0, web::get);
    repeat("metrics", pause, url -> web.post(url, "up 1\n"));
    repeat("query", pause, amount -> Database.query(Integer.parseInt(amount)));
    repeat("refresh", pause, handler::refreshRates);
    if (Settings.has("listen")) {
      HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Settings.number("listen")), 0);
      server.createContext("/", Background::route);
      server.setExecutor(Executors.newCachedThreadPool());
      server.start();
    }
  }

  private static void route(HttpExchange exchange) throws IOException {
    if (exchange.getRequestURI().getPath().equals("/orders"))
      Database.query(Integer.parseInt(exchange.getRequestURI().getQuery().split("=")[1]));
    exchange.sendResponseHeaders(200, -1);
    exchange.close();
  }

  private static void repeat(String argument, int pause, Consumer<String> job) {
    Runnable forever = () -> {
      while (true) {
        job.accept(Settings.text(argument));
        Handler.sleep(pause);
      }
    };
    if (Settings.has(argument))
      new Thread(forever, argument).start();
  }
}
