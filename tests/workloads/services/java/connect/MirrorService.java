import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.producer.ProducerInterceptor;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.connect.cli.ConnectStandalone;

/** MirrorMaker 2 on a standalone Connect worker. A record is done once its copy is stored. See ../../README.md. */
public final class MirrorService implements ProducerInterceptor<byte[], byte[]> {
  private static final String STEP = "produce 0";
  private static final String BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter";

  private final Map<String, String> valuesByTrace = new ConcurrentHashMap<>();

  public static void main(String[] arguments) throws IOException {
    Settings.read(arguments);
    String target = Settings.text("output_brokers");
    // The producer's buffer is small, so that it fills within a scene.
    String worker = write("worker", "bootstrap.servers=" + target, "listeners=http://127.0.0.1:0",
        "offset.storage.file.filename=" + Settings.text("truth") + ".offsets", "plugin.discovery=service_load",
        "key.converter=" + BYTES, "value.converter=" + BYTES, "producer.interceptor.classes=MirrorService",
        "producer.buffer.memory=100000", "producer.max.request.size=20000");
    String connector =
        write("connector", "name=mirror", "connector.class=org.apache.kafka.connect.mirror.MirrorSourceConnector",
            "source.cluster.alias=near", "source.cluster.bootstrap.servers=" + Settings.text("brokers"),
            "target.cluster.bootstrap.servers=" + target, "topics=" + Settings.text("topic"), "replication.factor=1",
            "offset-syncs.topic.replication.factor=1", "sync.topic.acls.enabled=false");
    ConnectStandalone.main(new String[] {worker, connector});
  }

  private static String write(String name, String... properties) throws IOException {
    Path file = Path.of(Settings.text("truth")).resolveSibling(name + ".properties");
    return Files.write(file, List.of(properties)).toString();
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
