import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.springframework.boot.SpringApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.BatchMessageListener;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;
import org.springframework.kafka.listener.MessageListener;

/** A Spring Boot application with a record listener, or with `api=batch` a batch listener. See ../../README.md. */
public final class Listener {
  public static void main(String[] arguments) throws IOException {
    Steps.begin(arguments);
    SpringApplication.run(Listener.class);
  }

  @Bean
  KafkaMessageListenerContainer<String, String> container() {
    Steps steps = new Steps();
    MessageListener<String, String> forRecords = steps::handle;
    BatchMessageListener<String, String> forBatches = steps::handleAll;
    ContainerProperties container = new ContainerProperties(Steps.ARGUMENTS.get("topic"));
    container.setMessageListener("batch".equals(Steps.ARGUMENTS.get("api")) ? forBatches : forRecords);

    Map<String, Object> properties = new HashMap<>();
    Steps.properties(Steps.ARGUMENTS.get("group")).forEach((name, value) -> properties.put((String) name, value));
    StringDeserializer text = new StringDeserializer();
    return new KafkaMessageListenerContainer<>(new DefaultKafkaConsumerFactory<>(properties, text, text), container);
  }
}
