import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.connect.cli.ConnectStandalone;

/** A standalone Connect worker with one connector. */
final class Worker {
  private static final String BYTES = "org.apache.kafka.connect.converters.ByteArrayConverter";

  private Worker() {}

  static void run(List<String> settings, List<String> connector) throws IOException {
    List<String> worker = new ArrayList<>(settings);
    worker.addAll(List.of("listeners=http://127.0.0.1:0", "plugin.discovery=service_load", "key.converter=" + BYTES,
        "value.converter=" + BYTES, "offset.storage.file.filename=" + Settings.text("truth") + ".offsets"));
    ConnectStandalone.main(new String[] {write("worker", worker), write("connector", connector)});
  }

  private static String write(String name, List<String> properties) throws IOException {
    return Files.write(Path.of(Settings.text("truth")).resolveSibling(name + ".properties"), properties).toString();
  }
}
