import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;

/** PostgreSQL, through HikariCP. */
final class Database {
  private static final HikariDataSource POOL = new HikariDataSource();

  static {
    POOL.setJdbcUrl("jdbc:postgresql://" + Settings.text("postgres") + "/postgres?user=shop");
    if (Settings.has("connections"))
      POOL.setMaximumPoolSize(Settings.number("connections"));
  }

  private Database() {}

  static void query(int milliseconds) {
    execute("SELECT pg_sleep(? / 1000.0)", milliseconds);
  }

  static void debit() {
    execute("UPDATE accounts SET balance = balance - 1 WHERE id = ?", 1);
  }

  static void borrowConnection() {
    try {
      POOL.getConnection().close();
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
  }

  private static void execute(String sql, int value) {
    try (Connection connection = POOL.getConnection(); PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setInt(1, value);
      statement.execute();
    } catch (SQLException error) {
      throw new IllegalStateException(error);
    }
  }
}
