import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Threads whose stacks hotspot_test.cpp reads. It is Java 8, and ends when the test does. */
public final class Stacks {
  static final int WARM_UP = 20_000;
  static final CountDownLatch BLOCKED = new CountDownLatch(5);
  static volatile boolean isNoting = true;
  static volatile long sink;

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("blocked")) {
      block();
    } else {
      Runnable busy = new Busy();
      if (arguments[0].equals("busy"))
        start("busy", busy);
      else
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, busy);
      while (isNoting) Thread.sleep(1);
    }
    System.out.println("ready");
    while (new File("/proc", arguments[1]).exists()) Thread.sleep(1000);
    Runtime.getRuntime().halt(0);
  }

  static void start(String name, Runnable work) {
    new Thread(work, name).start();
  }

  static void block() throws Exception {
    start("inlined", () -> {
      for (int i = WARM_UP; i >= 0; i--) outer(i);
    });
    start("deoptimised", () -> {
      for (int i = WARM_UP; i >= 0; i--) assume(new Assumed(), i);
    });
    start("reflected", Stacks::reflect);
    start("initialising", () -> sink = Initialised.VALUE);
    start("deep", () -> descend(200));
    BLOCKED.await();
    sink = Class.forName("Stacks$Unforeseen").getDeclaredConstructor().newInstance().hashCode();
  }

  static void outer(int left) {
    middle(left);
  }

  static void middle(int left) {
    sink++;
    Gate.pass(left);
  }

  /** The test keeps this from being inlined: its callers then stay compiled when it first blocks. */
  static final class Gate {
    static void pass(int left) {
      if (left > 0)
        return;
      BLOCKED.countDown();
      while (true) LockSupport.park();
    }
  }

  static class Assumed {
    void call(int left) {
      Gate.pass(left);
    }
  }

  /** To load this is to undo the code that inlined the only call() there was. */
  static final class Unforeseen extends Assumed {
    @Override
    void call(int left) {}
  }

  static void assume(Assumed only, int left) {
    only.call(left);
  }

  static void reflect() {
    try {
      Stacks.class.getDeclaredMethod("outer", int.class).invoke(null, 0);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  static final class Initialised {
    static final long VALUE = System.nanoTime();

    static {
      Gate.pass(0);
    }
  }

  static void descend(int depth) {
    if (depth == 0)
      Gate.pass(0);
    descend(depth - 1);
  }

  /** Prints each call on the way here, as the JVM sees it. */
  static void note() {
    if (isNoting)
      printCalls();
  }

  static void printCalls() {
    StackTraceElement[] frames = new Throwable().getStackTrace();
    for (int i = 1; i < frames.length; i++) {
      System.out.printf("%s.%s:%d calls %s.%s%n", frames[i].getClassName(), frames[i].getMethodName(),
          frames[i].getLineNumber(), frames[i - 1].getClassName(), frames[i - 1].getMethodName());
    }
  }

  interface Step {
    long take(int turn);
  }

  static final class Copy implements Step {
    final long[] from = new long[512], to = new long[512];

    public long take(int turn) {
      note();
      System.arraycopy(from, 0, to, 0, 256 + turn % 256);
      return to[0];
    }
  }

  static final class Allocate implements Step {
    static volatile Object kept;

    public long take(int turn) {
      note();
      kept = new byte[1024 + turn % 1024];
      return System.nanoTime();
    }
  }

  static final class Recurse implements Step {
    public long take(int turn) {
      return count(4);
    }

    long count(int depth) {
      note();
      return depth < 2 ? 1 : count(depth - 1) + count(depth - 2);
    }
  }

  static final class Fail implements Step {
    public long take(int turn) {
      try {
        return check(turn);
      } catch (IllegalStateException expected) {
        return 0;
      }
    }

    long check(int turn) {
      note();
      if (turn % 256 < 4)
        throw new IllegalStateException();
      return turn;
    }
  }

  /** Each turn loads this anew, so that its code is compiled, unloaded, and its memory used again. */
  public static final class Passing implements Runnable {
    static volatile long sum;

    public void run() {
      for (int i = 0; i < WARM_UP; i++) sum += i;
    }
  }

  static final class Busy implements Runnable {
    final Step[] steps = {new Copy(), new Allocate(), new Recurse(), new Fail()};

    public void run() {
      System.out.println(threadId());
      for (int round = 0;; round++) {
        turn(isNoting ? steps.length : WARM_UP);
        reload();
        if (round % 16 == 15)
          System.gc();
        isNoting = false;
        Thread.yield();
      }
    }

    void turn(int count) {
      for (int i = 0; i < count; i++) sink += steps[i % steps.length].take(i);
    }

    void reload() {
      note();
      URL[] path = {Stacks.class.getProtectionDomain().getCodeSource().getLocation()};
      try (URLClassLoader loader = new URLClassLoader(path, null)) {
        Runnable passing = (Runnable) loader.loadClass("Stacks$Passing").getDeclaredConstructor().newInstance();
        if (isNoting)
          System.out.printf("Stacks$Busy.reload:%d calls Stacks$Passing.run%n", here() + 1);
        passing.run();
      } catch (IOException | ReflectiveOperationException error) {
        throw new IllegalStateException(error);
      }
    }

    static String threadId() {
      try {
        return new File("/proc/thread-self").getCanonicalFile().getName();
      } catch (IOException error) {
        throw new IllegalStateException(error);
      }
    }

    static int here() {
      return new Throwable().getStackTrace()[1].getLineNumber();
    }
  }
}
