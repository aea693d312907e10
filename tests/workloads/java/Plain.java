import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A poll loop on kafka-clients. See ../README.md. */
public final class Plain implements ConsumerRebalanceListener {
  private static final ThreadLocal<Steps> STEPS = ThreadLocal.withInitial(Steps::new);

  private Plain() {}

  public static void main(String[] arguments) throws IOException {
    Steps.begin(arguments);
    if (Steps.ARGUMENTS.containsKey("also")) {
      String[] also = Steps.ARGUMENTS.get("also").split(":");
      new Thread(() -> consume(also[0], also[1])).start();
    }
    for (int i = Integer.parseInt(Steps.ARGUMENTS.getOrDefault("members", "1")); i > 0; i--) {
      new Thread(() -> consume(Steps.ARGUMENTS.get("group"), Steps.ARGUMENTS.get("topic"))).start();
    }
  }

  private static void consume(String group, String topic) {
    int workers = Integer.parseInt(Steps.ARGUMENTS.getOrDefault("workers", "0"));
    Executor executor = workers == 0 ? Runnable::run : Executors.newFixedThreadPool(workers);
    StringDeserializer text = new StringDeserializer();
    try (KafkaConsumer<String, String> consumer = new KafkaConsumer<>(Steps.properties(group), text, text)) {
      consumer.subscribe(List.of(topic), new Plain());
      STEPS.get().commit = consumer::commitSync;
      while (true) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
          try {
            executor.execute(() -> STEPS.get().handle(record));
          } catch (CancellationException retry) {
            consumer.seek(new TopicPartition(topic, record.partition()), record.offset());
            break;
          }
        }
      }
    }
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
    Steps.tell("revoke");
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
    Steps.tell("assign");
  }
}
