package whylag.v1;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** One thread's hook events, in the layout of bpf/jvm.bpf.c, which sees them as they are written to /dev/null. */
final class HookEvents {
  static final int POLL_ENTRY = 1;
  static final int POLL_RETURN = 2;
  static final int RECORD_RETURNED = 3;
  static final int RECORD_REACHED = 4;
  static final int LOOP_ENDED = 5;
  static final int CLOSE = 6;
  static final int READY = 7;
  static final int TLS_READ = 8;
  static final int TLS_WRITE = 9;
  static final int RECORD_HANDED = 11;
  static final int RECORD_READ = 12;
  static final int SPENT = 13;

  private static final long MAGIC = 0x317667616c796877L;
  private static final int OFFSET_AT = 16;
  private static final int TOPIC_LENGTH_AT = 40;
  private static final int HEADERS_LENGTH_AT = 44;
  private static final int COUNT_AT = 48;
  private static final int TEXT_AT = 56;
  private static final int MOST_NAME_BYTES = 256;
  private static final int MOST_HEADER_BYTES = 4096;
  private static final int MOST_HEADER_TEXT = 512;
  // A stream, because a channel is closed by an interrupt. It copies up to this much without allocating.
  private static final int MOST_BYTES = 8192;
  private static volatile FileOutputStream device;

  private final ByteBuffer event = ByteBuffer.allocate(MOST_BYTES).order(ByteOrder.nativeOrder());
  private int headersAt;

  static void open() throws IOException {
    if (device == null)
      device = new FileOutputStream("/dev/null", true);
  }

  HookEvents begin(int moment, long handle) {
    event.clear().putLong(MAGIC).putLong(handle).putLong(0).putLong(0).putInt(0).putInt(moment).putInt(0).putInt(0);
    event.putLong(1);
    return this;
  }

  HookEvents place(int partition, long offset, long timestamp) {
    event.putLong(OFFSET_AT, offset).putLong(OFFSET_AT + 8, timestamp).putInt(OFFSET_AT + 16, partition);
    return this;
  }

  HookEvents standingFor(int records) {
    event.putLong(COUNT_AT, records);
    return this;
  }

  /** A name that is too long is left out. */
  HookEvents name(String name) {
    byte[] bytes = name.getBytes(StandardCharsets.UTF_8);
    if (bytes.length <= MOST_NAME_BYTES)
      event.put(bytes).putInt(TOPIC_LENGTH_AT, bytes.length);
    headersAt = event.position();
    return this;
  }

  /** As Kafka encodes headers: a count, and then each key and value behind its length. */
  void header(String key, byte[] value) {
    if (event.position() == headersAt)
      event.put((byte) 0);
    byte[] name = key.getBytes(StandardCharsets.UTF_8);
    if (value == null || name.length + value.length > MOST_HEADER_TEXT || event.get(headersAt) == 126)
      return;
    if (event.position() - headersAt + 4 + name.length + value.length > MOST_HEADER_BYTES)
      return;
    text(name);
    text(value);
    event.put(headersAt, (byte) (event.get(headersAt) + 2)).putInt(HEADERS_LENGTH_AT, event.position() - headersAt);
  }

  private void text(byte[] bytes) {
    event.put((byte) (0x80 | bytes.length << 1)).put((byte) (bytes.length >> 6)).put(bytes);
  }

  void send() throws IOException {
    device.write(event.array(), 0, event.position());
  }

  /** Sends the last `count` bytes before the buffer's position, and leaves the buffer as it is. */
  void sendPlaintext(int moment, long session, ByteBuffer buffer, int count) throws IOException {
    ByteBuffer rest = buffer.duplicate();
    for (int at = buffer.position() - count; at < buffer.position(); at += MOST_BYTES - TEXT_AT) {
      begin(moment, session);
      event.put(rest.limit(Math.min(buffer.position(), at + MOST_BYTES - TEXT_AT)).position(at));
      send();
    }
  }
}
