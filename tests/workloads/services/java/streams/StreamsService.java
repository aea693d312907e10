import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.state.Stores;

/** A Kafka Streams service that repartitions and counts, and starts with a store to restore. See ../../README.md. */
public final class StreamsService implements StateRestoreListener {
  private static final String STORE = "orders";
  private static final int BATCHES = 100;
  private static final int RECORDS_IN_A_BATCH = 1000;

  public static void main(String[] arguments) {
    Settings.read(arguments);
    fillChangelog();
    Properties properties = new Properties();
    properties.put("bootstrap.servers", Settings.text("brokers"));
    properties.put("application.id", Settings.text("group"));
    properties.put("state.dir", Settings.text("truth") + ".state");
    properties.put("default.key.serde", Serdes.StringSerde.class);
    properties.put("default.value.serde", Serdes.StringSerde.class);

    Handler handler = new Handler(new JdkWeb());
    StreamsBuilder builder = new StreamsBuilder();
    builder.<String, String>stream(Settings.text("topic"))
        .peek((key, value) -> Truth.tell("forwarded", value, ""))
        .groupBy((key, value) -> value.split(";")[0])
        .aggregate(() -> "", (key, value, before) -> {
          handler.handle(value);
          return value;
        }, Materialized.as(Stores.inMemoryKeyValueStore(STORE)));
    KafkaStreams streams = new KafkaStreams(builder.build(), properties);
    streams.setGlobalStateRestoreListener(new StreamsService());
    streams.start();
  }

  /** As an earlier run would have left it. */
  private static void fillChangelog() {
    String changelog = Settings.text("group") + "-" + STORE + "-changelog";
    Map<String, Object> settings = Map.of("bootstrap.servers", Settings.text("brokers"));
    StringSerializer text = new StringSerializer();
    try (KafkaProducer<String, String> producer = new KafkaProducer<>(settings, text, text)) {
      for (int i = 0; i < BATCHES * RECORDS_IN_A_BATCH; i++)
        producer.send(new ProducerRecord<>(changelog, "old" + i, ""));
    }
  }

  @Override
  public void onRestoreStart(TopicPartition partition, String store, long first, long end) {
    Truth.tell("begin", "", "restoring " + partition.partition());
  }

  /** The pause makes a small store take as long as a large one. */
  @Override
  public void onBatchRestored(TopicPartition partition, String store, long end, long count) {
    Handler.sleep((int) (count * Settings.number("restore") / (BATCHES * RECORDS_IN_A_BATCH)));
  }

  @Override
  public void onRestoreEnd(TopicPartition partition, String store, long count) {
    Truth.tell("end", "", "restoring " + partition.partition());
  }
}
