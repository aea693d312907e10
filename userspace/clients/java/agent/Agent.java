package whylag.v1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.concurrent.locks.LockSupport;

/**
 * Loaded once into a JVM, and active only while some whylag holds the lease: a FIFO, whose end of file comes however
 * whylag ends. Each whylag writes one byte of options to it.
 *
 * <p>The package's name holds the version of that protocol and of the events, so two versions can share a JVM.
 */
public final class Agent {
  private static final int WANTS_HEADERS = 1;
  private static final int WANTS_TLS = 2;
  private static final int INTERVAL_SHIFT = 2; // the rest is the logarithm of the record interval
  private static final long LONGEST_CLASS_LOAD_NANOS = 400_000_000;
  private static Rewriter rewriter;
  private static Thread thread;
  private static Object servedFifo;

  private Agent() {}

  public static synchronized void agentmain(String directory, Instrumentation instrumentation) throws IOException {
    if (rewriter == null)
      rewriter = new Rewriter(instrumentation);
    new File(directory).deleteOnExit();
    new File(directory, "agent.jar").deleteOnExit();
    File lease = new File(directory, "lease");
    lease.deleteOnExit();
    // A whylag that is killed as it loads the agent leaves the next one to load it again.
    Object fifo = Files.readAttributes(lease.toPath(), BasicFileAttributes.class).fileKey();
    if (thread != null && thread.isAlive() && fifo.equals(servedFifo))
      return;
    servedFifo = fifo;
    thread = new Thread(() -> serve(lease), "whylag-v1");
    thread.setDaemon(true);
    // The program's own handler may end the program.
    thread.setUncaughtExceptionHandler((ended, error) -> {});
    thread.start();
  }

  private static void serve(File lease) {
    // Anything but a FIFO would be read in a busy loop.
    while (lease.exists() && !lease.isFile()) {
      try (InputStream requests = new FileInputStream(lease)) {
        for (int options = requests.read(); options >= 0; options = requests.read()) {
          if (activate(options))
            rewriteStragglers();
        }
      } catch (IOException gone) {
        return;
      } finally {
        Hooks.endLease();
      }
    }
  }

  private static synchronized boolean activate(int options) throws IOException {
    HookEvents.open();
    Hooks.warmUp();
    boolean wantsMore = rewriter.want((options & WANTS_TLS) != 0);
    if (wantsMore)
      rewriter.rewriteLoadedClasses();
    if (!Hooks.tellsRecords)
      Hooks.beginLease();
    Hooks.tellsHeaders |= (options & WANTS_HEADERS) != 0;
    Hooks.tellsPlaintext |= (options & WANTS_TLS) != 0;
    Hooks.recordInterval = 1L << (options >> INTERVAL_SHIFT);
    Hooks.tellsRecords = true;
    new HookEvents().begin(HookEvents.READY, 0).send();
    return wantsMore;
  }

  /** A class that was then being loaded had passed the transformers, and was not yet among the loaded ones. */
  private static void rewriteStragglers() {
    LockSupport.parkNanos(LONGEST_CLASS_LOAD_NANOS);
    rewriter.rewriteLoadedClasses();
  }
}
