import java.util.List;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.kafka.receiver.KafkaReceiver;
import reactor.kafka.receiver.ReceiverOptions;

/** A service on reactor-kafka, which handles one record at a time. See ../../README.md. */
public final class ReactorService {
  private ReactorService() {}

  public static void main(String[] arguments) {
    Settings.read(arguments);
    Handler handler = new Handler(new JdkWeb());
    ReceiverOptions<String, String> options = ReceiverOptions.create(Settings.kafka());
    KafkaReceiver.create(options.subscription(List.of(Settings.text("topic"))))
        .receive()
        .concatMap(record
            -> Mono.fromRunnable(() -> handler.handle(record.value()))
                   .subscribeOn(Schedulers.boundedElastic())
                   .doOnSuccess(nothing -> record.receiverOffset().acknowledge()))
        .blockLast();
  }
}
