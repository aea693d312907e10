import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Headers;

/** MirrorMaker 2 on a standalone Connect worker. A record is done once its copy is stored. See ../../README.md. */
public final class MirrorService implements ProducerInterceptor<byte[], byte[]> {
  private static final String STEP = "produce 0";

  private final Map<String, String> valuesByTrace = new ConcurrentHashMap<>();

  public static void main(String[] arguments) throws IOException {
    Settings.read(arguments);
    String target = Settings.text("output_brokers");
    // The producer's buffer is small, so that it fills within a scene.
    Worker.run(List.of("bootstrap.servers=" + target, "producer.interceptor.classes=MirrorService",
                   "producer.buffer.memory=100000", "producer.max.request.size=20000"),
        List.of("name=mirror", "connector.class=org.apache.kafka.connect.mirror.MirrorSourceConnector",
            "source.cluster.alias=near", "source.cluster.bootstrap.servers=" + Settings.text("brokers"),
            "target.cluster.bootstrap.servers=" + target, "topics=" + Settings.text("topic"), "replication.factor=1",
            "offset-syncs.topic.replication.factor=1", "sync.topic.acls.enabled=false"));
  }

  private static String trace(Headers headers) {
    return new String(headers.lastHeader("traceparent").value(), StandardCharsets.UTF_8);
  }

  @Override
  public ProducerRecord<byte[], byte[]> onSend(ProducerRecord<byte[], byte[]> record) {
    String value = new String(record.value(), StandardCharsets.UTF_8);
    valuesByTrace.put(trace(record.headers()), value);
    Truth.tell("begin", value, STEP);
    return record;
  }

  @Override
  public void onAcknowledgement(RecordMetadata copy, Exception failure, Headers headers) {
    String value = valuesByTrace.remove(trace(headers));
    Truth.tell("end", value, STEP);
    if (failure == null)
      Truth.tell("done", value, "");
  }

  @Override
  public void configure(Map<String, ?> settings) {}

  @Override
  public void close() {}
}
