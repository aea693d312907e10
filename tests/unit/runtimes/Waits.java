import java.io.File;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Threads that wait in every way, for hotspot_threads_test.cpp. It is Java 8, and ends when the test does. */
public final class Waits {
  interface Work {
    void run() throws Exception;
  }

  static final Object MONITOR = new Object();
  static final Object NOTIFIED = new Object();
  static final ReentrantLock LOCK = new ReentrantLock();
  static volatile Object sink;
  static final List<Thread> STARTED = new ArrayList<>();
  static boolean areVirtual;

  public static void main(String[] arguments) throws Exception {
    areVirtual = arguments[0].equals("virtual");
    start("notified", Thread.State.WAITING, () -> await(NOTIFIED));
    start("holder of every lock, caf\u00e9 \u20ac", Thread.State.TIMED_WAITING, Waits::hold);
    start("entering", Thread.State.BLOCKED, () -> {
      Thread.yield();
      synchronized (MONITOR) {
        sink = null;
      }
    });
    start("locking", Thread.State.WAITING, LOCK::lock);
    start("latched", Thread.State.WAITING, () -> new CountDownLatch(1).await());
    start("waiting", Thread.State.WAITING, () -> await(new Object()));
    start("deep", Thread.State.TIMED_WAITING, () -> descend(300));
    Thread accepting = start("accepting", areVirtual ? Thread.State.WAITING : Thread.State.RUNNABLE,
        () -> new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept());
    while (!areVirtual && !isAccepting(accepting.getStackTrace())) Thread.sleep(1);
    if (areVirtual)
      dumpOwnFrames();
    if (arguments[0].equals("busy")) {
      start("collecting", Thread.State.RUNNABLE, Waits::makeGarbage);
      start("restless", null, () -> {
        for (int i = 0;; i++) left(i);
      });
    }
    System.out.println("ready");
    while (new File("/proc", arguments[1]).exists()) Thread.sleep(1000);
    Runtime.getRuntime().halt(0);
  }

  /** As jstack would, which leaves out virtual threads. */
  static void dumpOwnFrames() {
    for (Thread thread : STARTED) {
      System.out.println("\"" + thread.getName().replaceAll(",.*", "") + "\" nid=0");
      for (StackTraceElement frame : thread.getStackTrace()) {
        if ("Waits.java".equals(frame.getFileName()))
          System.out.println("\tat " + frame);
      }
    }
  }

  static Thread create(Runnable work) throws ReflectiveOperationException {
    if (!areVirtual)
      return new Thread(work);
    Object builder = Thread.class.getMethod("ofVirtual").invoke(null);
    return (Thread) Class.forName("java.lang.Thread$Builder")
        .getMethod("unstarted", Runnable.class)
        .invoke(builder, work);
  }

  static boolean isAccepting(StackTraceElement[] stack) {
    return stack.length > 0 && stack[0].isNativeMethod() && stack[0].getMethodName().matches("accept|socketAccept");
  }

  static Thread start(String name, Thread.State awaited, Work work) throws Exception {
    Thread thread = create(() -> {
      try {
        work.run();
      } catch (Exception error) {
        throw new IllegalStateException(error);
      }
    });
    thread.setName(name);
    STARTED.add(thread);
    thread.start();
    while (awaited != null && thread.getState() != awaited) Thread.sleep(1);
    return thread;
  }

  static void await(Object monitor) throws InterruptedException {
    synchronized (monitor) {
      while (true) monitor.wait();
    }
  }

  static void hold() throws InterruptedException {
    LOCK.lock();
    synchronized (MONITOR) {
      synchronized (NOTIFIED) {
        NOTIFIED.notify();
        Thread.sleep(Long.MAX_VALUE);
      }
    }
  }

  static void descend(int left) throws InterruptedException {
    if (left > 0)
      descend(left - 1);
    // A virtual thread that has yielded takes back only its innermost frames.
    Thread.yield();
    Thread.sleep(Long.MAX_VALUE);
  }

  static void makeGarbage() {
    List<byte[]> kept = new ArrayList<>();
    for (int i = 1;; i++) {
      kept.add(new byte[4096]);
      if (i % 1000 == 0)
        kept = new ArrayList<>();
      if (i % 100_000 == 0)
        System.gc();
    }
  }

  /** Two paths of one depth to one wait: a torn stack would mix them. */
  static void left(int turn) {
    if (turn % 2 == 0)
      leftInner();
    else
      right();
  }

  static void leftInner() {
    leftInnermost();
  }

  static void leftInnermost() {
    java.util.concurrent.locks.LockSupport.parkNanos(1000);
  }

  static void right() {
    rightInnermost();
  }

  static void rightInnermost() {
    java.util.concurrent.locks.LockSupport.parkNanos(1000);
  }
}
