import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.StringJoiner;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What the Java workloads share: their arguments, the truth file and the steps. See ../README.md. */
final class Steps {
  static final Map<String, String> ARGUMENTS = new HashMap<>();
  private static FileOutputStream truth;
  private static final List<Object> BALLAST = new LinkedList<>();

  private final Socket redis;
  Runnable commit;

  Steps() {
    try {
      redis = new Socket("127.0.0.1", Integer.parseInt(ARGUMENTS.get("redis")));
      // Java waits in poll() on a socket that has a timeout.
      if ("poll".equals(ARGUMENTS.get("wait")))
        redis.setSoTimeout(600_000);
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  static void begin(String[] arguments) throws IOException {
    for (String argument : arguments) ARGUMENTS.put(argument.split("=", 2)[0], argument.split("=", 2)[1]);
    truth = new FileOutputStream(ARGUMENTS.get("truth"), true);
    for (int i = Integer.parseInt(ARGUMENTS.getOrDefault("objects", "0")); i > 0; i--) BALLAST.add(new Object());
    for (int i = Integer.parseInt(ARGUMENTS.getOrDefault("idlers", "0")); i > 0; i--) {
      Thread idler = new Thread(Steps::idle);
      idler.setDaemon(true);
      idler.start();
    }
  }

  private static void idle() {
    while (true) LockSupport.parkNanos(ThreadLocalRandom.current().nextLong(60_000_000_000L));
  }

  static Properties properties(String group) {
    Properties properties = new Properties();
    properties.put("bootstrap.servers", ARGUMENTS.get("brokers"));
    properties.put("group.id", group);
    properties.put("auto.offset.reset", "earliest");
    ARGUMENTS.forEach((name, value) -> {
      if (name.contains("."))
        properties.put(name, value);
    });
    if (ARGUMENTS.containsKey("password")) {
      properties.put("security.protocol", "SASL_SSL");
      properties.put("ssl.truststore.type", "PEM");
      properties.put("ssl.truststore.location", ARGUMENTS.get("certificate"));
      properties.put("sasl.mechanism", ARGUMENTS.get("mechanism"));
      String module = "PLAIN".equals(ARGUMENTS.get("mechanism")) ? "plain.PlainLoginModule" : "scram.ScramLoginModule";
      properties.put("sasl.jaas.config",
          String.format("org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";", module,
              ARGUMENTS.get("user"), ARGUMENTS.get("password")));
    }
    return properties;
  }

  static double now() {
    Instant now = Instant.now();
    return now.getEpochSecond() + now.getNano() / 1e9;
  }

  static void tell(String event) {
    write("{\"event\": \"%s\", \"time\": %.6f}%n", event, now());
  }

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
    run(value);
    tellWork(start, place(topic, partition, offset));
  }

  void handleAll(List<ConsumerRecord<String, String>> records) {
    double start = now();
    StringJoiner places = new StringJoiner(", ");
    for (ConsumerRecord<String, String> record : records) {
      run(record.value());
      places.add(place(record.topic(), record.partition(), record.offset()));
    }
    tellWork(start, places.toString());
  }

  private static String place(String topic, int partition, long offset) {
    return "[\"" + topic + "\", " + partition + ", " + offset + "]";
  }

  private static void tellWork(double start, String places) {
    write("{\"event\": \"work\", \"start\": %.6f, \"end\": %.6f, \"records\": [%s]}%n", start, now(), places);
  }

  private void run(String value) {
    try {
      for (String step : value.split(";")) {
        if (!step.isEmpty())
          run(step.split(" ")[0], step.contains(" ") ? step.split(" ")[1] : "");
      }
    } catch (IOException | InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private void run(String step, String argument) throws IOException, InterruptedException {
    switch (step) {
      case "call": call(Integer.parseInt(argument)); break;
      case "sleep": Thread.sleep(Integer.parseInt(argument)); break;
      case "spin": spin(Integer.parseInt(argument)); break;
      case "decode": ("{sku: a, price: 1.5},".repeat(Integer.parseInt(argument) * 5)).split("[,:] *"); break;
      case "collect": new Thread(() -> collect(Integer.parseInt(argument))).start(); break;
      case "parse": Files.readString(Path.of(argument)).split("[,:] *"); break;
      case "fsync": fsync(argument); break;
      case "resolve": resolve(argument); break;
      case "shout": System.out.println("x".repeat(Integer.parseInt(argument))); break;
      case "commit": commit.run(); break;
      case "exit": Runtime.getRuntime().halt(Integer.parseInt(argument)); break;
      case "fail": throw new CancellationException();
      case "pad": break;
      case "locked": synchronized (Steps.class) { call(Integer.parseInt(argument));
        }
        break;
      default: throw new IllegalArgumentException(step);
    }
  }

  private static void spin(int milliseconds) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + milliseconds * 1_000_000L;
    while (threads.getCurrentThreadCpuTime() < end) Thread.onSpinWait();
  }

  private static void fsync(String path) throws IOException {
    try (FileOutputStream file = new FileOutputStream(path, true)) {
      file.write(new byte[128 << 10]);
      file.getFD().sync();
    }
  }

  private static void resolve(String name) {
    try {
      InetAddress.getByName(System.nanoTime() + "." + name);
    } catch (UnknownHostException expected) {
      // The wait was the point.
    }
  }

  private static void collect(int milliseconds) {
    double start = now();
    while (now() - start < milliseconds / 1000.0) System.gc();
  }

  private void call(int milliseconds) throws IOException {
    String seconds = Double.toString(milliseconds / 1000.0);
    String request = "*3\r\n$5\r\nBLPOP\r\n$5\r\nempty\r\n$" + seconds.length() + "\r\n" + seconds + "\r\n";
    redis.getOutputStream().write(request.getBytes(StandardCharsets.US_ASCII));
    if (redis.getInputStream().read(new byte[64]) < 0)
      throw new IOException("Redis hung up");
  }
}
