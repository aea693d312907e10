import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;

final class Truth {
  private static FileOutputStream file;

  private Truth() {}

  static synchronized void tell(String event, String value, String step) {
    String line = "{\"event\": \"" + event + "\", \"record\": \"" + value.split(";")[0] + "\", \"step\": \"" + step
        + "\", \"time\": " + ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now()) + "e-6}\n";
    try {
      if (file == null)
        file = new FileOutputStream(Settings.text("truth"), true);
      file.write(line.getBytes(StandardCharsets.UTF_8));
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }
}
