package whylag.v1;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What the rewritten classes call. They catch whatever is thrown here. */
public final class Hooks {
  static volatile boolean tellsRecords;
  static volatile boolean tellsHeaders;
  static volatile boolean tellsPlaintext;
  // As in bpf/budget.h: the nanoseconds that it takes to earn the hook events of one record.
  static volatile long recordInterval;
  private static final int RECORDS_ON_CREDIT = 10_000;

  // A backlog can keep a thread from its next poll for minutes. Until some thread polls, records are told with no
  // consumer, provided that there is only one group for them to belong to.
  private static volatile boolean tellsUnownedRecords;
  private static volatile int lease;
  private static volatile boolean tellsHandOffs;

  private static final class Poller {
    final HookEvents events = new HookEvents();
    final String threadClass = Thread.currentThread().getClass().getName();
    // Streams queues what it polls, and restores state through consumers of its own.
    final boolean isStreamThread = threadClass.endsWith(".streams.processor.internals.StreamThread");
    final boolean isOfStreams = threadClass.contains(".kafka.streams.");
    int lease = -1;
    long consumer;
    boolean isPolling;
    boolean tellsEachRecord = true;
    long paidAt = System.nanoTime();

    /** Once it has run out, it saves up half its credit: a little at a time would double the cost of every poll. */
    boolean affords(int records) {
      long debt = Math.max(paidAt - System.nanoTime(), 0) + records * recordInterval;
      if (debt > RECORDS_ON_CREDIT * recordInterval / (tellsEachRecord ? 1 : 2))
        return false;
      paidAt = System.nanoTime() + debt;
      return true;
    }

    boolean holdsRecords() {
      return lease == Hooks.lease ? !isPolling : tellsUnownedRecords;
    }

    HookEvents begin(int moment) {
      return events.begin(moment, lease == Hooks.lease ? consumer : 0);
    }
  }

  private static final ThreadLocal<Poller> POLLERS = ThreadLocal.withInitial(Poller::new);
  // Only a thread that polls has one. It holds the record that its loop has reached.
  private static final ThreadLocal<Object[]> REACHED = new ThreadLocal<>();

  private Hooks() {}

  /** Loads and links what the hooks use, so that no handler waits for that. */
  static void warmUp() throws IOException {
    POLLERS.get();
    HandOffs.warmUp();
    Kafka.warmUp();
  }

  static void beginLease() {
    ThreadGroup root = Thread.currentThread().getThreadGroup();
    while (root.getParent() != null) root = root.getParent();
    Thread[] threads = new Thread[root.activeCount() * 2];
    Set<Object> groups = new HashSet<>();
    for (int i = root.enumerate(threads) - 1; i >= 0; i--) {
      String name = threads[i].getName();
      if (name.startsWith("kafka-coordinator-heartbeat-thread"))
        groups.add(name);
      if (name.startsWith("consumer_background_thread"))
        groups.add(threads[i]);
    }
    lease++;
    tellsUnownedRecords = groups.size() == 1;
  }

  static void endLease() {
    tellsRecords = tellsHeaders = tellsPlaintext = tellsHandOffs = false;
    HandOffs.forget();
  }

  private static void reach(Object record) {
    if (REACHED.get() == null)
      REACHED.set(new Object[1]);
    REACHED.get()[0] = record;
  }

  private static long handleOf(Object object) {
    return 1L << 32 | System.identityHashCode(object);
  }

  /** Null for a thread whose polls are not the program's. */
  private static Poller pollerOf(Object consumer, boolean isPolling) {
    Poller poller = POLLERS.get();
    if (poller.isOfStreams && !poller.isStreamThread)
      return null;
    poller.lease = lease;
    poller.consumer = handleOf(consumer);
    poller.isPolling = isPolling;
    reach(null);
    if (tellsUnownedRecords)
      tellsUnownedRecords = false;
    return poller;
  }

  public static void pollEntered(Object consumer) throws IOException {
    Poller poller = tellsRecords ? pollerOf(consumer, true) : null;
    if (poller != null)
      poller.begin(HookEvents.POLL_ENTRY).name(Kafka.groupOf(consumer)).send();
  }

  public static void pollReturned(Object consumer, Object records) throws IOException, ReflectiveOperationException {
    Poller poller = tellsRecords ? pollerOf(consumer, false) : null;
    if (poller == null)
      return;
    poller.begin(HookEvents.POLL_RETURN).name(Kafka.groupOf(consumer)).send();
    if (poller.isStreamThread)
      return;
    Collection<List<?>> lists = Kafka.listsIn(records);
    int count = 0;
    for (List<?> ofPartition : lists) count += ofPartition.size();
    poller.tellsEachRecord = poller.affords(count);
    tellsHandOffs = poller.tellsEachRecord;
    for (List<?> ofPartition : lists) {
      if (poller.tellsEachRecord || ofPartition.size() < 3) {
        for (Object record : ofPartition) Kafka.describe(record, poller.begin(HookEvents.RECORD_RETURNED)).send();
        continue;
      }
      int last = ofPartition.size() - 1;
      Kafka.describe(ofPartition.get(0), poller.begin(HookEvents.RECORD_RETURNED)).standingFor(last).send();
      Kafka.describe(ofPartition.get(last), poller.begin(HookEvents.RECORD_RETURNED)).send();
    }
  }

  public static void closing(Object consumer) throws IOException {
    if (tellsRecords)
      POLLERS.get().events.begin(HookEvents.CLOSE, handleOf(consumer)).send();
  }

  public static void next(Object iterator, Object record) throws IOException, ReflectiveOperationException {
    if (!tellsRecords || !POLLERS.get().tellsEachRecord || !Kafka.iteratesRecords(iterator))
      return;
    Poller poller = POLLERS.get();
    if (!poller.holdsRecords() || poller.isOfStreams)
      return;
    reach(record);
    Kafka.describe(record, poller.begin(HookEvents.RECORD_REACHED)).send();
  }

  public static void hasNext(Object iterator, int hasNext) throws IOException {
    if (hasNext != 0 || !tellsRecords || !POLLERS.get().tellsEachRecord || !Kafka.iteratesRecords(iterator))
      return;
    Poller poller = POLLERS.get();
    if (!poller.holdsRecords() || poller.isOfStreams)
      return;
    reach(null);
    poller.begin(HookEvents.LOOP_ENDED).send();
  }

  public static void executing(Object executor, Object task) {
    Object[] reached = tellsHandOffs ? REACHED.get() : null;
    if (reached != null && reached[0] != null)
      HandOffs.queue(task, reached[0]);
  }

  public static void awaitingTask(Object executor) throws IOException {
    if (tellsRecords)
      HandOffs.endTask();
  }

  public static void tookTask(Object executor, Object task) throws IOException, ReflectiveOperationException {
    if (tellsRecords)
      HandOffs.beginTask(task);
  }

  public static void reading(Object record) throws IOException, ReflectiveOperationException {
    if (tellsHandOffs && REACHED.get() == null)
      HandOffs.hold(HookEvents.RECORD_READ, record);
  }

  public static void processing(Object task) throws IOException, ReflectiveOperationException {
    Poller poller = tellsRecords ? POLLERS.get() : null;
    Object record = poller != null && poller.holdsRecords() ? Kafka.recordOf(task) : null;
    if (record == null)
      return;
    Kafka.describe(record, poller.begin(HookEvents.RECORD_REACHED)).send();
    // Streams has no batches to fall back on, so the agent is silent until whylag asks again.
    if (!poller.affords(1)) {
      tellsRecords = false;
      poller.begin(HookEvents.SPENT).send();
    }
  }

  public static void decrypted(Object session, Object buffer, int count) throws IOException {
    if (tellsPlaintext)
      POLLERS.get().events.sendPlaintext(HookEvents.TLS_READ, handleOf(session), (ByteBuffer) buffer, count);
  }

  public static void readFromSocket(Object socket, byte[] bytes, int offset, int count) throws IOException {
    if (tellsPlaintext && count > 0)
      decrypted(socket, ByteBuffer.wrap(bytes).position(offset + count), count);
  }

  public static void wroteToSocket(Object socket, byte[] bytes, int offset, int count) throws IOException {
    if (tellsPlaintext)
      encrypted(socket, ByteBuffer.wrap(bytes).position(offset + count), count);
  }

  public static void encrypted(Object session, Object buffer, int count) throws IOException {
    if (tellsPlaintext)
      POLLERS.get().events.sendPlaintext(HookEvents.TLS_WRITE, handleOf(session), (ByteBuffer) buffer, count);
  }
}
