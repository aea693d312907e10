import redis.clients.jedis.JedisPooled;

/** Redis, through Jedis. */
final class Cache {
  private static final JedisPooled REDIS = new JedisPooled("redis://" + Settings.text("redis"));

  private Cache() {}

  static void awaitKey(int milliseconds) {
    REDIS.blpop(milliseconds / 1000.0, "empty");
  }
}
