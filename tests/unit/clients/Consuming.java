import java.io.File;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Consumers for java_consumers_test.cpp, each with a thread of its own name. It is Java 8, and ends when the test does.
 * Its arguments are the mode, the broker, the group protocol, a file that closes a consumer, and the test's PID.
 */
public final class Consuming {
  static final Duration WAIT = Duration.ofMillis(100);
  static String[] arguments;
  static CountDownLatch started;

  public static void main(String[] given) throws Exception {
    arguments = given;
    started = new CountDownLatch(arguments[0].equals("still") ? 4 : 1);
    if (arguments[0].equals("still")) {
      new Thread(new Hung(create("hung", "billing")), "hung").start();
      new Thread(Consuming::hangInListener, "rebalancing").start();
      new Thread(() -> idle("groupless", null), "groupless").start();
      // Under the new protocol some versions spin, and never wait, if they have a group and do not subscribe.
      String unjoined = arguments[2].equals("classic") ? "restoring" : null;
      new Thread(() -> idle("app-restore-consumer", unjoined), "restorer").start();
    } else {
      new Thread(Consuming::reassign, "restless").start();
      new Thread(Consuming::makeGarbage, "collecting").start();
    }
    started.await();
    System.out.println("ready");
    while (new File("/proc", arguments[4]).exists()) Thread.sleep(1000);
    Runtime.getRuntime().halt(0);
  }

  static Consumer<String, String> create(String id, String group) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[1]);
    settings.put("client.id", id);
    if (group != null)
      settings.put("group.id", group);
    settings.put("group.protocol", arguments[2]);
    settings.put("isolation.level", id.equals("hung") ? "read_committed" : "read_uncommitted");
    settings.put("enable.auto.commit", "false");
    settings.put("max.poll.records", "3");
    settings.put("fetch.max.wait.ms", "321");
    settings.put("fetch.min.bytes", "7");
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  static void hang() {
    started.countDown();
    while (true) LockSupport.park();
  }

  /** Its loop polls in one method and handles in another. */
  static final class Hung implements Runnable {
    final Consumer<String, String> consumer;

    Hung(Consumer<String, String> consumer) {
      this.consumer = consumer;
    }

    ConsumerRecords<String, String> take() {
      return consumer.poll(WAIT);
    }

    @Override
    public void run() {
      consumer.subscribe(
          Arrays.asList("orders"), whenAssigned(() -> consumer.assignment().forEach(each -> consumer.seek(each, 0))));
      while (take().isEmpty()) continue;

      System.out.println(System.currentTimeMillis());
      hang();
    }
  }

  static ConsumerRebalanceListener whenAssigned(Runnable action) {
    return new ConsumerRebalanceListener() {
      @Override
      public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
        if (!partitions.isEmpty())
          action.run();
      }

      @Override
      public void onPartitionsRevoked(Collection<TopicPartition> partitions) {}
    };
  }

  static void hangInListener() {
    Consumer<String, String> consumer = create("rebalancing", "audit");
    consumer.subscribe(Arrays.asList("orders"), whenAssigned(Consuming::hang));
    while (true) consumer.poll(WAIT);
  }

  /** Only a local variable refers to its consumer. */
  static void idle(String id, String group) {
    TopicPartition fetched = new TopicPartition("orders", 0);
    TopicPartition paused = new TopicPartition("orders", 1);
    try (Consumer<String, String> consumer = create(id, group)) {
      consumer.assign(Arrays.asList(fetched, paused));
      consumer.seek(fetched, 9);
      consumer.seek(paused, 5_000_000_000L);
      consumer.pause(Arrays.asList(paused));
      while (consumer.poll(WAIT).isEmpty()) continue;
      started.countDown();
      while (!id.equals("groupless") || !new File(arguments[3]).exists()) consumer.poll(WAIT);
    }
  }

  /** It has n partitions of the topic "tn", and each one's position ends in its number. */
  static void reassign() {
    Consumer<String, String> consumer = create("restless", "restless");
    for (long turn = 0;; turn++) {
      List<TopicPartition> partitions = new ArrayList<>();
      long count = turn % 4 + 2;
      for (int i = 0; i < count; i++) partitions.add(new TopicPartition("t" + count, i));
      consumer.assign(partitions);
      for (TopicPartition each : partitions) consumer.seek(each, 100 * turn + 10 * count + each.partition());
      started.countDown();
      LockSupport.parkNanos(200_000);
    }
  }

  static void makeGarbage() {
    List<byte[]> kept = new ArrayList<>();
    for (int i = 1;; i++) {
      kept.add(new byte[4096]);
      if (i % 500 == 0)
        kept = new ArrayList<>();
      // The reader is slow under the sanitizers, and needs a moment with no collection.
      if (i % 5000 == 0)
        LockSupport.parkNanos((long) (Math.random() * 100_000_000));
      if (i % 200_000 == 0)
        System.gc();
    }
  }
}
