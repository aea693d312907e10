import java.util.HashMap;
import java.util.Map;

/** The arguments of a service. See ../README.md. */
final class Settings {
  static final int WORKERS = 4;
  private static final Map<String, String> ARGUMENTS = new HashMap<>();

  private Settings() {}

  static void read(String[] arguments) {
    for (String argument : arguments) ARGUMENTS.put(argument.split("=", 2)[0], argument.split("=", 2)[1]);
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    });
  }

  static boolean has(String name) {
    return ARGUMENTS.containsKey(name);
  }

  static String text(String name) {
    return ARGUMENTS.get(name);
  }

  static int number(String name) {
    return Integer.parseInt(text(name));
  }

  static Map<String, Object> kafka() {
    String strings = "org.apache.kafka.common.serialization.StringDeserializer";
    Map<String, Object> properties = new HashMap<>();
    properties.put("bootstrap.servers", text("brokers"));
    properties.put("group.id", text("group"));
    properties.put("auto.offset.reset", "earliest");
    properties.put("key.deserializer", strings);
    properties.put("value.deserializer", strings);
    if (has("certificate")) {
      properties.put("security.protocol", "SSL");
      properties.put("ssl.truststore.type", "PEM");
      properties.put("ssl.truststore.location", text("certificate"));
    }
    return properties;
  }
}
