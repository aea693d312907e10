import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** A sink connector with a task for each partition. See ../../README.md. */
public final class SinkService extends SinkConnector {
  public static final class Billing extends SinkTask {
    private final Handler handler = new Handler(new JdkWeb());

    @Override
    public void put(Collection<SinkRecord> records) {
      for (SinkRecord record : records) handler.handle(new String((byte[]) record.value(), StandardCharsets.UTF_8));
    }

    @Override
    public String version() {
      return "1";
    }

    @Override
    public void start(Map<String, String> settings) {}

    @Override
    public void stop() {}
  }

  public static void main(String[] arguments) throws IOException {
    Settings.read(arguments);
    Worker.run(List.of("bootstrap.servers=" + Settings.text("brokers")),
        List.of("name=" + Settings.text("group"), "connector.class=SinkService", "tasks.max=3",
            "topics=" + Settings.text("topic")));
  }

  @Override
  public Class<? extends Task> taskClass() {
    return Billing.class;
  }

  @Override
  public List<Map<String, String>> taskConfigs(int count) {
    return Collections.nCopies(count, Map.of());
  }

  @Override
  public ConfigDef config() {
    return new ConfigDef();
  }

  @Override
  public String version() {
    return "1";
  }

  @Override
  public void start(Map<String, String> settings) {}

  @Override
  public void stop() {}
}
