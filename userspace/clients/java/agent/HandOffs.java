package whylag.v1;

import java.io.IOException;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.HashMap;
import java.util.Map;

/**
 * Follows a record to the thread that works on it: with a task of a ThreadPoolExecutor's, or by who reads its value.
 */
final class HandOffs {
  private static final int MOST_QUEUED = 16_384;
  private static final Map<Object, Object> RECORD_OF_TASK = new HashMap<>();
  private static final ReferenceQueue<Object> FREED = new ReferenceQueue<>();
  private static volatile boolean hasQueued;

  /** By identity, since the task's own equals and hashCode are the application's code. */
  private static final class Task extends WeakReference<Object> {
    private final int hash;

    Task(Object task) {
      super(task, FREED);
      hash = System.identityHashCode(task);
    }

    @Override
    public int hashCode() {
      return hash;
    }

    @Override
    public boolean equals(Object other) {
      return other == this || (other instanceof Task && get() != null && get() == ((Task) other).get());
    }
  }

  private static final class Worker {
    HookEvents events;
    int held; // the record's identity hash, so that the record itself can be freed

    HookEvents begin(int moment) {
      if (events == null)
        events = new HookEvents();
      return events.begin(moment, 0);
    }
  }

  private static final ThreadLocal<Worker> WORKERS = ThreadLocal.withInitial(Worker::new);

  private HandOffs() {}

  static void warmUp() throws IOException {
    new Task(FREED).clear();
    endTask();
  }

  /** A task that is rejected, or that a new thread starts with, is never taken from here. Its record goes with it. */
  static void queue(Object task, Object record) {
    synchronized (RECORD_OF_TASK) {
      for (Object freed = FREED.poll(); freed != null; freed = FREED.poll()) RECORD_OF_TASK.remove(freed);
      if (RECORD_OF_TASK.size() >= MOST_QUEUED)
        RECORD_OF_TASK.clear();
      RECORD_OF_TASK.put(new Task(task), record);
      hasQueued = true;
    }
  }

  static void forget() {
    synchronized (RECORD_OF_TASK) {
      RECORD_OF_TASK.clear();
      hasQueued = false;
    }
  }

  static void beginTask(Object task) throws IOException, ReflectiveOperationException {
    if (!hasQueued)
      return;
    Object record;
    synchronized (RECORD_OF_TASK) {
      record = RECORD_OF_TASK.remove(new Task(task));
      hasQueued = !RECORD_OF_TASK.isEmpty();
    }
    if (record != null)
      hold(HookEvents.RECORD_HANDED, record);
  }

  static void endTask() throws IOException {
    Worker worker = WORKERS.get();
    if (worker.held != 0)
      worker.begin(HookEvents.RECORD_HANDED).send();
    worker.held = 0;
  }

  static void hold(int moment, Object record) throws IOException, ReflectiveOperationException {
    Worker worker = WORKERS.get();
    if (worker.held == System.identityHashCode(record))
      return;
    worker.held = System.identityHashCode(record);
    Kafka.describe(record, worker.begin(moment)).send();
  }
}
