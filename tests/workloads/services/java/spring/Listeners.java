import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.stereotype.Component;

/** A listener for each shape. */
@Configuration(proxyBeanMethods = false)
class Listeners {
  @Component
  @ConditionalOnProperty(name = "shape", havingValue = "loop")
  record Loop(Handler handler) {
    @KafkaListener(topics = "${topic}")
    void onOrder(String value) {
      handler.handle(value);
    }
  }

  @Component
  @ConditionalOnProperty(name = "shape", havingValue = "partition")
  record ByPartition(Handler handler) {
    @KafkaListener(topics = "${topic}", concurrency = "3")
    void onOrder(String value) {
      handler.handle(value);
    }
  }

  @Component
  @ConditionalOnProperty(name = "shape", havingValue = "pool")
  record Pooled(Handler handler) {
    private static final Executor POOL = Executors.newFixedThreadPool(Settings.WORKERS);

    @KafkaListener(topics = "${topic}")
    void onOrder(String value) {
      POOL.execute(() -> handler.handle(value));
    }
  }

  @Component
  @ConditionalOnProperty(name = "shape", havingValue = "batch")
  record Batched(Handler handler) {
    @KafkaListener(topics = "${topic}", batch = "true")
    void onOrders(List<String> values) {
      handler.handleAll(values);
    }
  }

  @Component
  @ConditionalOnProperty(name = "shape", havingValue = "retry_topic")
  record Retrying(Handler handler) {
    private static final String BACK_OFF = "back_off 5000";

    @RetryableTopic(attempts = "2", backOff = @BackOff(delay = 5000))
    @KafkaListener(topics = "${topic}")
    void onOrder(ConsumerRecord<String, String> record) {
      if (record.value().contains(BACK_OFF)) {
        boolean isFirstTry = record.topic().equals(Settings.text("topic"));
        Truth.tell(isFirstTry ? "begin" : "end", record.value(), BACK_OFF);
        if (isFirstTry)
          throw new IllegalStateException("try again later");
      }
      handler.handle(record.value().replace(";" + BACK_OFF, ""));
    }
  }
}
