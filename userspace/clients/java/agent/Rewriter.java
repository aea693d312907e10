package whylag.v1;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Puts calls to Hooks into Kafka's classes and a few of the JDK's, once each. None of them holds the program's loop: a
 * method that is on the stack when its class is rewritten stays in the interpreter, with its old code.
 */
final class Rewriter implements ClassFileTransformer {
  private enum Kind { CONSUMER, RECORD, ITERATOR, STREAM_TASK, EXECUTOR, TLS, TLS_STREAM }

  private final Instrumentation instrumentation;
  private final Set<String> rewritten = ConcurrentHashMap.newKeySet();
  private volatile Set<Kind> wanted = EnumSet.noneOf(Kind.class);

  Rewriter(Instrumentation instrumentation) {
    this.instrumentation = instrumentation;
    instrumentation.addTransformer(this, true);
  }

  /** Returns whether more is wanted than before. */
  boolean want(boolean tls) {
    Set<Kind> before = wanted;
    wanted = EnumSet.range(Kind.CONSUMER, tls || before.contains(Kind.TLS) ? Kind.TLS_STREAM : Kind.EXECUTOR);
    return !wanted.equals(before);
  }

  void rewriteLoadedClasses() {
    for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
      String name = loaded.getName().replace('.', '/');
      if (!wanted.contains(kindOf(name)) || rewritten.contains(keyOf(loaded.getClassLoader(), name)))
        continue;
      try {
        instrumentation.retransformClasses(loaded);
      } catch (UnmodifiableClassException | RuntimeException | LinkageError refused) {
        // The class is left as it was. With no events from it, whylag reads the wire.
      }
    }
  }

  private static String keyOf(ClassLoader loader, String name) {
    return name + "@" + System.identityHashCode(loader);
  }

  private static Kind kindOf(String name) {
    if ("java/util/concurrent/ThreadPoolExecutor".equals(name))
      return Kind.EXECUTOR;
    if (name != null && name.startsWith("sun/security/ssl/SSLSocketImpl$App"))
      return Kind.TLS_STREAM;
    if (name == null || !name.contains("kafka/"))
      return null;
    if (name.endsWith("/clients/consumer/KafkaConsumer"))
      return Kind.CONSUMER;
    if (name.endsWith("/clients/consumer/ConsumerRecord"))
      return Kind.RECORD;
    if (name.contains("/common/utils/") && name.endsWith("/AbstractIterator"))
      return Kind.ITERATOR;
    if (name.endsWith("/streams/processor/internals/StreamTask"))
      return Kind.STREAM_TASK;
    return name.endsWith("/common/network/SslTransportLayer") ? Kind.TLS : null;
  }

  /** The JVM keeps the class as it is if this throws. */
  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
    Kind kind = kindOf(name);
    if (!wanted.contains(kind) || !seesHooks(loader))
      return null;
    ClassNode type = new ClassNode();
    new ClassReader(bytes).accept(type, ClassReader.EXPAND_FRAMES);
    for (MethodNode method : type.methods) {
      if ((method.access & (Opcodes.ACC_STATIC | Opcodes.ACC_BRIDGE | Opcodes.ACC_ABSTRACT)) == 0)
        hook(kind, type.name, method);
    }
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    type.accept(writer);
    byte[] hooked = writer.toByteArray();
    rewritten.add(keyOf(loader, name));
    return hooked;
  }

  private static boolean seesHooks(ClassLoader loader) {
    try {
      return Class.forName(Hooks.class.getName(), false, loader) == Hooks.class;
    } catch (ClassNotFoundException isolated) {
      return false;
    }
  }

  private static void hook(Kind kind, String owner, MethodNode method) {
    Splicer splicer = new Splicer(owner, method);
    boolean isPublic = (method.access & Opcodes.ACC_PUBLIC) != 0;
    boolean takesBuffer = method.desc.equals("(Ljava/nio/ByteBuffer;)I");
    switch (kind + "." + method.name) {
      case "CONSUMER.poll":
        if (isPublic)
          splicer.atReturns("pollReturned", false).atEntry("pollEntered", false);
        break;
      case "CONSUMER.close":
        if (isPublic)
          splicer.atEntry("closing", false);
        break;
      case "ITERATOR.next": splicer.atReturns("next", false); break;
      case "ITERATOR.hasNext": splicer.atReturns("hasNext", false); break;
      case "STREAM_TASK.updateProcessorContext": splicer.atEntry("processing", false); break;
      case "RECORD.value": splicer.atEntry("reading", false); break;
      case "EXECUTOR.execute": splicer.atEntry("executing", true); break;
      case "EXECUTOR.getTask": splicer.atReturns("tookTask", false).atEntry("awaitingTask", false); break;
      case "TLS.read":
        if (takesBuffer)
          splicer.atReturns("decrypted", true);
        break;
      case "TLS.write":
        if (takesBuffer)
          splicer.atReturns("encrypted", true);
        break;
      case "TLS_STREAM.read":
        if (method.desc.equals("([BII)I"))
          splicer.atReturnsOfStream("readFromSocket");
        break;
      case "TLS_STREAM.write":
        if (method.desc.equals("([BII)V"))
          splicer.atReturnsOfStream("wroteToSocket");
        break;
      default: break;
    }
  }
}
