package whylag.v1;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/** Reads Kafka's objects by reflection: their classes belong to the program's class loaders, and may be shaded. */
final class Kafka {
  private static final Object[] NO_ARGUMENTS = {};
  private static final Map<Object, String> GROUPS = Collections.synchronizedMap(new WeakHashMap<>());
  private static final ClassValue<Map<String, Object>> MEMBERS = new ClassValue<>() {
    @Override
    protected Map<String, Object> computeValue(Class<?> type) {
      return new ConcurrentHashMap<>();
    }
  };

  private Kafka() {}

  static void warmUp() {
    groupOf(Kafka.class);
  }

  /** Empty for none. Only the thread that polls may ask. */
  static String groupOf(Object consumer) {
    String group = GROUPS.get(consumer);
    if (group != null)
      return group;
    try {
      group = (String) call(call(consumer, "groupMetadata"), "groupId");
    } catch (ReflectiveOperationException hasNone) {
      group = "";
    }
    GROUPS.put(consumer, group);
    return group;
  }

  /** From the field, because a tracer's wrappers start a span for each record that is iterated over. */
  @SuppressWarnings("unchecked")
  static Collection<List<?>> listsIn(Object records) throws ReflectiveOperationException {
    return ((Map<?, List<?>>) read(records, "records")).values();
  }

  static boolean iteratesRecords(Object iterator) {
    return iterator.getClass().getName().contains(".ConsumerRecords$");
  }

  /** Null while it runs a punctuator. */
  static Object recordOf(Object streamTask) throws ReflectiveOperationException {
    Object stamped = read(streamTask, "record");
    return stamped == null ? null : read(stamped, "value");
  }

  static HookEvents describe(Object record, HookEvents event) throws ReflectiveOperationException {
    event.place((Integer) call(record, "partition"), (Long) call(record, "offset"), (Long) call(record, "timestamp"));
    event.name((String) call(record, "topic"));
    if (!Hooks.tellsHeaders)
      return event;
    for (Object header : (Iterable<?>) call(record, "headers")) {
      event.header((String) call(header, "key"), (byte[]) call(header, "value"));
    }
    return event;
  }

  private static Object call(Object object, String name) throws ReflectiveOperationException {
    Map<String, Object> members = MEMBERS.get(object.getClass());
    Method method = (Method) members.get(name);
    if (method == null) {
      method = object.getClass().getMethod(name);
      method.setAccessible(true);
      members.put(name, method);
    }
    return method.invoke(object, NO_ARGUMENTS);
  }

  private static Object read(Object object, String name) throws ReflectiveOperationException {
    Map<String, Object> members = MEMBERS.get(object.getClass());
    Field field = (Field) members.get(name);
    if (field == null) {
      field = findField(object.getClass(), name);
      field.setAccessible(true);
      members.put(name, field);
    }
    return field.get(object);
  }

  private static Field findField(Class<?> type, String name) throws NoSuchFieldException {
    try {
      return type.getDeclaredField(name);
    } catch (NoSuchFieldException missing) {
      if (type.getSuperclass() == null)
        throw missing;
      return findField(type.getSuperclass(), name);
    }
  }
}
