import java.nio.charset.StandardCharsets;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** A Flink job on an embedded cluster. Its source polls on one thread and works on another. See ../../README.md. */
public final class Job implements KafkaRecordDeserializationSchema<String> {
  private static final long serialVersionUID = 1;
  private static final ThreadLocal<Steps> STEPS = ThreadLocal.withInitial(Steps::new);

  public static void main(String[] arguments) throws Exception {
    Steps.begin(arguments);
    Configuration cluster = new Configuration();
    cluster.set(RestOptions.BIND_ADDRESS, "127.0.0.1");
    cluster.setString("jobmanager.bind-host", "127.0.0.1");
    cluster.setString("taskmanager.bind-host", "127.0.0.1");
    cluster.set(CoreOptions.TMP_DIRS, Steps.ARGUMENTS.get("truth") + ".flink");
    StreamExecutionEnvironment job = StreamExecutionEnvironment.createLocalEnvironment(1, cluster);
    job.enableCheckpointing(1000);
    KafkaSource<String> source = KafkaSource.<String>builder()
                                     .setProperties(Steps.properties(Steps.ARGUMENTS.get("group")))
                                     .setTopics(Steps.ARGUMENTS.get("topic"))
                                     .setDeserializer(new Job())
                                     .build();
    job.fromSource(source, WatermarkStrategy.noWatermarks(), "orders").map(Job::handle).sinkTo(new DiscardingSink<>());
    job.execute();
  }

  private static String handle(String record) {
    String[] fields = record.split(",", 4);
    STEPS.get().handle(fields[0], Integer.parseInt(fields[1]), Long.parseLong(fields[2]), fields[3]);
    return record;
  }

  @Override
  public void deserialize(ConsumerRecord<byte[], byte[]> record, Collector<String> out) {
    String steps = new String(record.value(), StandardCharsets.UTF_8);
    out.collect(record.topic() + "," + record.partition() + "," + record.offset() + "," + steps);
  }

  @Override
  public TypeInformation<String> getProducedType() {
    return Types.STRING;
  }
}
