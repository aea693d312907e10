import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** A service on kafka-clients alone. See ../README.md. */
public final class PlainService {
  private PlainService() {}

  public static void main(String[] arguments) throws IOException {
    Settings.read(arguments);
    Web web = new JdkWeb();
    Handler handler = new Handler(web);
    Background.start(web, handler);
    try (KafkaConsumer<String, String> consumer = new KafkaConsumer<>(Settings.kafka())) {
      consumer.subscribe(List.of(Settings.text("topic")));
      if (Settings.text("shape").equals("batch"))
        consumeInBatches(consumer, handler);
      else
        consumeOneByOne(consumer, handler);
    }
  }

  /** By reflection, so that the other shapes run on JDK 17. */
  private static void startVirtualThread(Runnable work) {
    try {
      Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
    } catch (ReflectiveOperationException tooOld) {
      throw new IllegalStateException(tooOld);
    }
  }

  private static IntFunction<Executor> executorOfPartition() {
    Executor pool = Executors.newFixedThreadPool(Settings.WORKERS);
    Map<Integer, Executor> lanes = new HashMap<>();
    switch (Settings.text("shape")) {
      case "loop": return partition -> Runnable::run;
      case "pool": return partition -> pool;
      case "async": return partition -> PlainService::startVirtualThread;
      case "partition":
        return partition -> lanes.computeIfAbsent(partition, any -> Executors.newSingleThreadExecutor());
      default: throw new IllegalArgumentException(Settings.text("shape"));
    }
  }

  private static void consumeOneByOne(KafkaConsumer<String, String> consumer, Handler handler) {
    IntFunction<Executor> executors = executorOfPartition();
    while (true) {
      for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1)))
        executors.apply(record.partition()).execute(() -> handler.handle(record.value()));
    }
  }

  private static void consumeInBatches(KafkaConsumer<String, String> consumer, Handler handler) {
    while (true) {
      List<String> batch = new ArrayList<>();
      long deadline = System.currentTimeMillis() + Settings.number("linger");
      for (long left; (left = deadline - System.currentTimeMillis()) > 0;)
        consumer.poll(Duration.ofMillis(left)).forEach(record -> batch.add(record.value()));
      if (!batch.isEmpty()) {
        handler.handleAll(batch);
        consumer.commitSync();
      }
    }
  }
}
