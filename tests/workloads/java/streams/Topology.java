import java.io.IOException;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.api.RecordMetadata;

/** A Kafka Streams application with one processor. See ../../README.md. */
public final class Topology extends ContextualProcessor<String, String, Void, Void> {
  private static final ThreadLocal<Steps> STEPS = ThreadLocal.withInitial(Steps::new);

  public static void main(String[] arguments) throws IOException {
    Steps.begin(arguments);
    Properties properties = Steps.properties(Steps.ARGUMENTS.get("group"));
    properties.put("application.id", properties.remove("group.id"));
    properties.put("state.dir", Steps.ARGUMENTS.get("truth") + ".state");
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(Steps.ARGUMENTS.get("topic"), Consumed.with(Serdes.String(), Serdes.String()))
        .process(Topology::new);
    new KafkaStreams(builder.build(), properties).start();
  }

  @Override
  public void process(Record<String, String> record) {
    RecordMetadata source = context().recordMetadata().orElseThrow();
    STEPS.get().handle(source.topic(), source.partition(), source.offset(), record.value());
  }
}
