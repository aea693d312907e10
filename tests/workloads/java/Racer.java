import java.io.IOException;
import java.net.Socket;
import java.nio.ByteOrder;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A poll loop that does as little as it can. See ../README.md. */
public final class Racer {
  private static final byte[] PING = "*1\r\n$4\r\nPING\r\n".getBytes(StandardCharsets.US_ASCII);

  private Racer() {}

  public static void main(String[] words) throws IOException {
    Steps.begin(words);
    Map<String, String> arguments = Steps.ARGUMENTS;
    Steps steps = new Steps();
    long lap = Long.parseLong(arguments.getOrDefault("lap", "-1"));
    boolean pings = arguments.containsKey("ping");
    byte[] reply = new byte[64];
    StringDeserializer text = new StringDeserializer();
    try (FileChannel file = FileChannel.open(Path.of(arguments.get("truth") + ".count"), StandardOpenOption.CREATE,
             StandardOpenOption.READ, StandardOpenOption.WRITE);
         Socket redis = new Socket("127.0.0.1", Integer.parseInt(arguments.get("redis")));
         KafkaConsumer<String, String> consumer =
             new KafkaConsumer<>(Steps.properties(arguments.get("group")), text, text)) {
      MappedByteBuffer counter = file.map(FileChannel.MapMode.READ_WRITE, 0, Long.BYTES);
      counter.order(ByteOrder.nativeOrder());
      consumer.subscribe(List.of(arguments.get("topic")));
      for (long count = 0;;) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
          if (record.value().startsWith("call "))
            steps.handle(record);
          if (pings) {
            redis.getOutputStream().write(PING);
            if (redis.getInputStream().read(reply) < 0)
              throw new IOException("Redis hung up");
          }
          if (record.offset() + 1 == lap)
            consumer.seek(new TopicPartition(record.topic(), record.partition()), 0);
          counter.putLong(0, ++count);
        }
      }
    }
  }
}
