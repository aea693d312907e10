import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Random;
import java.util.StringJoiner;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.CompressionType;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.MemoryRecordsBuilder;
import org.apache.kafka.common.record.TimestampType;

/**
 * Prints random record batches as kafka-clients 3 writes them, with every codec and every trace header, one JSON
 * object a line. The argument is the seed.
 */
public final class Batches {
  private static final int FORMATS = 9;
  private static final HexFormat HEX = HexFormat.of();

  private Batches() {}

  public static void main(String[] arguments) {
    Random random = new Random(Long.parseLong(arguments[0]));
    for (CompressionType codec : CompressionType.values()) {
      for (int i = 0; i < 4; i++) System.out.println(batch(random, codec));
    }
  }

  private static String batch(Random random, CompressionType codec) {
    long offset = random.nextLong(1L << 40);
    MemoryRecordsBuilder builder = MemoryRecords.builder(
        ByteBuffer.allocate(1 << 20), Compression.of(codec).build(), TimestampType.CREATE_TIME, offset);
    StringJoiner records = new StringJoiner(", ", "[", "]");
    // The gaps are as compaction leaves them, and the values span several of a codec's blocks.
    for (int i = 0; i < 2 * FORMATS; i++, offset += 1 + random.nextInt(3)) {
      long timestamp = 1_700_000_000_000L + random.nextInt(1_000_000);
      String id = HEX.toHexDigits(random.nextLong()) + HEX.toHexDigits(random.nextLong());
      byte[] value = random.nextInt(9) == 0 ? null : new byte[random.nextInt(10_000)];
      builder.appendWithOffset(
          offset, timestamp, random.nextBoolean() ? null : text(id), value, headers(i % FORMATS, id));
      records.add(String.format("[%d, %d, \"%s\"]", offset, timestamp, id));
    }
    ByteBuffer built = builder.build().buffer();
    byte[] bytes = new byte[built.remaining()];
    built.get(bytes);
    return String.format(
        "{\"codec\": \"%s\", \"records\": %s, \"bytes\": \"%s\"}", codec, records, HEX.formatHex(bytes));
  }

  private static Header[] headers(int format, String id) {
    String span = "00f067aa0ba902b7";
    RecordHeaders headers = new RecordHeaders();
    headers.add("empty", null);
    switch (format) {
      case 0 -> headers.add("traceparent", text("00-" + id + "-" + span + "-01"));
      case 1 -> headers.add("elastic-apm-traceparent", text("00-" + id + "-" + span + "-01"));
      case 2 -> headers.add("elasticapmtraceparent", HEX.parseHex("0000" + id + "01" + span + "0201"));
      case 3 -> headers.add("b3", text(id + "-" + span + "-1"));
      case 4 -> headers.add("X-B3-SpanId", text(span)).add("X-B3-TraceId", text(id));
      case 5 -> headers.add("uber-trace-id", text(id.replaceFirst("^0+", "") + "%3A" + span + "%3A0%3A1"));
      case 6 -> headers.add("X-Amzn-Trace-Id", text("Root=1-" + id.substring(0, 8) + "-" + id.substring(8) + ";Sampled=1"));
      case 7 -> {
        headers.add("x-datadog-trace-id", text(Long.toUnsignedString(Long.parseUnsignedLong(id.substring(16), 16))));
        headers.add("x-datadog-tags", text("_dd.p.dm=-1,_dd.p.tid=" + id.substring(0, 16)));
      }
      default -> headers.add("sw8", text("1-" + Base64.getEncoder().encodeToString(text(id)) + "-c2Vn-0-YQ==-Yg==-Yw==-ZA=="));
    }
    return headers.toArray();
  }

  private static byte[] text(String text) { return text.getBytes(StandardCharsets.UTF_8); }
}
