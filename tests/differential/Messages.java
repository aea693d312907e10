import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Message;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.TaggedFields;

/**
 * Prints random exchanges for every version of the APIs that whylag decodes, one JSON object a line: the frames as
 * kafka-clients encodes them, and the fields that went in. The argument is the seed.
 */
public final class Messages {
  private static final List<Integer> APIS = List.of(1, 2, 3, 8, 9, 11, 12, 13, 14, 18, 28, 68, 76, 88);
  private static final int EXCHANGES_PER_VERSION = 20;
  private static final HexFormat HEX = HexFormat.of();

  private record Value(Object object, String json) {}

  private final Random random;

  private Messages(long seed) {
    random = new Random(seed);
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    Messages messages = new Messages(Long.parseLong(arguments[0]));
    for (ApiMessageType api : ApiMessageType.values()) {
      if (!APIS.contains((int) api.apiKey()))
        continue;
      for (short version = api.lowestSupportedVersion(); version <= api.highestSupportedVersion(true); version++) {
        for (int i = 0; i < EXCHANGES_PER_VERSION; i++) System.out.println(messages.exchange(api, version));
      }
    }
  }

  private String exchange(ApiMessageType api, short version) throws ReflectiveOperationException {
    int correlationId = random.nextInt(Integer.MAX_VALUE);
    RequestHeaderData header = new RequestHeaderData().setRequestApiKey(api.apiKey()).setRequestApiVersion(version);
    header.setCorrelationId(correlationId).setClientId(text());
    Value request = struct(api.newRequest().getClass(), version);
    Value response = struct(api.newResponse().getClass(), version);
    String asked = encode(header, api.requestHeaderVersion(version)) + encode((Message) request.object, version);
    String answered =
        encode(new ResponseHeaderData().setCorrelationId(correlationId), api.responseHeaderVersion(version))
        + encode((Message) response.object, version);
    return String.format("{\"api\": %d, \"version\": %d, \"client_id\": \"%s\", \"request\": %s, \"response\": %s, "
            + "\"request_frame\": \"%08x%s\", \"response_frame\": \"%08x%s\"}",
        api.apiKey(), version, header.clientId(), request.json, response.json, asked.length() / 2, asked,
        answered.length() / 2, answered);
  }

  private static String encode(Message message, short version) {
    ObjectSerializationCache cache = new ObjectSerializationCache();
    ByteBuffer buffer = ByteBuffer.allocate(message.size(cache, version));
    message.write(new ByteBufferAccessor(buffer), cache, version);
    return HEX.formatHex(buffer.array());
  }

  private Value struct(Class<?> type, short version) throws ReflectiveOperationException {
    Message message = (Message) type.getConstructor().newInstance();
    List<org.apache.kafka.common.protocol.types.Field> fields = new ArrayList<>();
    for (BoundField bound : ((Schema[]) type.getField("SCHEMAS").get(null))[version].fields()) {
      if (bound.def.type instanceof TaggedFields tagged) {
        Field byTag = TaggedFields.class.getDeclaredField("fields");
        byTag.setAccessible(true);
        for (Object each : new TreeMap<>((Map<?, ?>) byTag.get(tagged)).values()) {
          fields.add((org.apache.kafka.common.protocol.types.Field) each);
        }
        if (random.nextBoolean())
          message.unknownTaggedFields().add(new RawTaggedField(200, bytes()));
      } else {
        fields.add(bound.def);
      }
    }
    StringJoiner json = new StringJoiner(", ", "{", "}");
    for (var field : fields) {
      String name = Pattern.compile("_(.)").matcher(field.name).replaceAll(match -> match.group(1).toUpperCase());
      Field member = type.getDeclaredField(name);
      boolean isNull = field.type.isNullable() && random.nextInt(4) == 0;
      Value value = isNull ? new Value(null, "null") : value(member.getGenericType(), field.name, version);
      member.setAccessible(true);
      member.set(message, value.object);
      json.add("\"" + field.name + "\": " + value.json);
    }
    return new Value(message, json.toString());
  }

  private Value value(Type generic, String name, short version) throws ReflectiveOperationException {
    if (generic instanceof ParameterizedType list)
      return array(new ArrayList<>(), list, name, version);
    Class<?> type = (Class<?>) generic;
    if (Collection.class.isAssignableFrom(type)) {
      return array(type.getConstructor().newInstance(), (ParameterizedType) type.getGenericSuperclass(), name, version);
    }
    if (Message.class.isAssignableFrom(type))
      return struct(type, version);
    if (type == byte[].class && name.equals("metadata"))
      return embedded(ConsumerProtocolSubscription.class);
    if (type == byte[].class && name.equals("assignment"))
      return embedded(ConsumerProtocolAssignment.class);
    return scalar(type, name);
  }

  private Value scalar(Class<?> type, String name) throws ReflectiveOperationException {
    long number = random.nextInt(3) == 0 ? random.nextInt(3) - 1 : random.nextLong() >>> random.nextInt(64);
    if (name.equals("error_code") && random.nextBoolean())
      number = 0;
    Object object = switch (type.getSimpleName()) {
      case "boolean" -> random.nextBoolean(); case "byte", "Byte" -> (byte) number;
          case "short", "Short" -> (short) number; case "int", "Integer" -> name.equals("port") ? (int) number & 0xffff:
        (int) number;
      case "long", "Long" -> number;
      case "String" -> text();
      case "Uuid" -> new Uuid(random.nextLong(), random.nextLong());
      default -> bytes();
    };
    if (!(object instanceof byte[] bytes)) {
      return new Value(object, object instanceof String || object instanceof Uuid ? "\"" + object + "\"" : "" + object);
    }
    if (type == ByteBuffer.class)
      object = ByteBuffer.wrap(bytes);
    if (name.equals("records")) {
      // Its package differs between releases.
      Class<?> records = Class.forName(type.getPackageName() + ".MemoryRecords");
      object = records.getMethod("readableRecords", ByteBuffer.class).invoke(null, ByteBuffer.wrap(bytes));
    }
    return new Value(object, "\"" + HEX.formatHex(bytes) + "\"");
  }

  private Value array(Object array, ParameterizedType type, String name, short version)
      throws ReflectiveOperationException {
    StringJoiner json = new StringJoiner(", ", "[", "]");
    for (int left = random.nextInt(4); left > 0; left--) {
      Value element = value(type.getActualTypeArguments()[0], name, version);
      if ((Boolean) Collection.class.getMethod("add", Object.class).invoke(array, element.object))
        json.add(element.json);
    }
    return new Value(array, json.toString());
  }

  private Value embedded(Class<?> type) throws ReflectiveOperationException {
    short version = (short) random.nextInt(type.getField("HIGHEST_SUPPORTED_VERSION").getShort(null) + 1);
    Value value = struct(type, version);
    return new Value(HEX.parseHex(HEX.toHexDigits(version) + encode((Message) value.object, version)), value.json);
  }

  // Some are long enough for a length of two bytes.
  private String text() {
    return "t" + Long.toHexString(random.nextLong()).repeat(random.nextInt(8) == 0 ? 9 : 1);
  }

  private byte[] bytes() {
    byte[] bytes = new byte[random.nextInt(8) == 0 ? 200 : random.nextInt(20)];
    random.nextBytes(bytes);
    return bytes;
  }
}
