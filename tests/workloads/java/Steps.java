import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What the Java workloads share: their arguments, the truth file and the steps. See ../README.md. */
final class Steps {
  static final Map<String, String> ARGUMENTS = new HashMap<>();
  private static FileOutputStream truth;

  private final Socket redis;

  Steps() {
    try {
      redis = new Socket("127.0.0.1", Integer.parseInt(ARGUMENTS.get("redis")));
      // Java waits in poll() on a socket that has a timeout.
      if ("poll".equals(ARGUMENTS.get("wait"))) redis.setSoTimeout(600_000);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static void begin(String[] arguments) throws IOException {
    for (String argument : arguments) ARGUMENTS.put(argument.split("=", 2)[0], argument.split("=", 2)[1]);
    truth = new FileOutputStream(ARGUMENTS.get("truth"), true);
  }

  static Properties properties(String group) {
    Properties properties = new Properties();
    properties.put("bootstrap.servers", ARGUMENTS.get("brokers"));
    properties.put("group.id", group);
    properties.put("auto.offset.reset", "earliest");
    ARGUMENTS.forEach((name, value) -> {
      if (name.contains(".")) properties.put(name, value);
    });
    return properties;
  }

  static double now() {
    Instant now = Instant.now();
    return now.getEpochSecond() + now.getNano() / 1e9;
  }

  static void tell(String event) { write("{\"event\": \"%s\", \"time\": %.6f}%n", event, now()); }

  private static void write(String format, Object... values) {
    try {
      truth.write(String.format(Locale.ROOT, format, values).getBytes(StandardCharsets.UTF_8));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  void handle(ConsumerRecord<?, String> record) {
    handle(record.topic(), record.partition(), record.offset(), record.value());
  }

  void handle(String topic, int partition, long offset, String value) {
    double start = now();
    try {
      for (String step : value.split(";")) {
        if (!step.isEmpty()) run(step.split(" ")[0], Integer.parseInt(step.split(" ")[1]));
      }
    } catch (IOException | InterruptedException error) {
      throw new IllegalStateException(error);
    }
    write("{\"event\": \"work\", \"start\": %.6f, \"end\": %.6f, \"records\": [[\"%s\", %d, %d]]}%n", start, now(), topic,
          partition, offset);
  }

  private void run(String step, int milliseconds) throws IOException, InterruptedException {
    switch (step) {
      case "call": call(milliseconds); break;
      case "sleep": Thread.sleep(milliseconds); break;
      default: throw new IllegalArgumentException(step);
    }
  }

  private void call(int milliseconds) throws IOException {
    String seconds = Double.toString(milliseconds / 1000.0);
    String request = "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$" + seconds.length() + "\r\n" + seconds + "\r\n";
    redis.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
    if (redis.getInputStream().read(new byte[64]) < 0) throw new IOException("Redis hung up");
  }
}
