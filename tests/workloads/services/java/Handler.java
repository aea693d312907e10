import java.util.List;
import java.util.regex.Pattern;

/** What a service does for a record. */
final class Handler {
  private static final Pattern ADDRESS = Pattern.compile("(.*a){4}@");

  private final Web web;
  private String rates;

  Handler(Web web) {
    this.web = web;
  }

  void handle(String value) {
    handleAll(List.of(value));
  }

  void handleAll(List<String> values) {
    values.forEach(this::runSteps);
    values.forEach(value -> Truth.tell("done", value, ""));
  }

  synchronized void refreshRates(String url) {
    rates = web.get(url);
  }

  private synchronized String readRates() {
    return rates;
  }

  private void runSteps(String value) {
    String[] parts = value.split(";");
    for (String step : List.of(parts).subList(1, parts.length)) {
      Truth.tell("begin", value, step);
      run(step.split(" ")[0], Integer.parseInt(step.split(" ")[1]));
      Truth.tell("end", value, step);
    }
  }

  private void run(String step, int milliseconds) {
    switch (step) {
      case "postgres": Database.query(milliseconds); break;
      case "row_lock": Database.debit(); break;
      case "connection": Database.borrowConnection(); break;
      case "http": web.get("http://" + Settings.text("http") + "/accounts/7/balance?ms=" + milliseconds); break;
      case "grpc": Pricing.call("shop.Pricing/Quote", milliseconds); break;
      case "redis": Cache.awaitKey(milliseconds); break;
      case "sleep": sleep(milliseconds); break;
      case "spin": score(milliseconds); break;
      case "lock": readRates(); break;
      default: Orders.run(step, milliseconds);
    }
  }

  static void sleep(int milliseconds) {
    try {
      Thread.sleep(milliseconds);
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private static void score(int milliseconds) {
    long end = System.nanoTime() + milliseconds * 1_000_000L;
    while (System.nanoTime() < end) ADDRESS.matcher("a".repeat(16)).matches();
  }
}
