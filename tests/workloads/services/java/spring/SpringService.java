import java.util.Map;
import java.util.Properties;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.scheduling.annotation.EnableScheduling;

/** A Spring Boot service. See ../../README.md. */
@EnableAutoConfiguration
@EnableScheduling
@Import({Listeners.class, Jobs.class, Routes.class})
public class SpringService {
  public static void main(String[] arguments) {
    Settings.read(arguments);
    Properties properties = new Properties();
    Settings.kafka().forEach((name, value) -> properties.put("spring.kafka.properties." + name, value));
    properties.putAll(Map.of("topic", Settings.text("topic"), "shape", Settings.text("shape")));
    properties.put("spring.kafka.bootstrap-servers", Settings.text("brokers"));
    properties.put("spring.kafka.consumer.group-id", Settings.text("group"));
    properties.put("spring.task.scheduling.pool.size", "4");
    properties.put("logging.level.root", "warn");
    if (Settings.has("listen"))
      properties.putAll(Map.of("server.address", "127.0.0.1", "server.port", Settings.text("listen")));
    else
      properties.put("spring.main.web-application-type", "none");
    SpringApplication application = new SpringApplication(SpringService.class);
    application.setDefaultProperties(properties);
    application.run();
  }

  @Bean
  Web web() {
    return new SpringWeb();
  }

  @Bean
  Handler handler(Web web) {
    return new Handler(web);
  }
}
