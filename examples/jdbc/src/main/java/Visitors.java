import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Takes a {@code jdbc:shoal:} URL, and the password in SHOAL_PASSWORD. It leaves nothing behind. */
public final class Visitors {
    public static void main(String[] args) throws SQLException {
        try (HikariDataSource pool = new HikariDataSource()) {
            pool.setJdbcUrl(args[0]);
            pool.setPassword(System.getenv("SHOAL_PASSWORD"));
            pool.setAutoCommit(false);
            try (Connection connection = pool.getConnection();
                    Statement sql = connection.createStatement()) {
                sql.execute("CREATE TABLE example_visits (site int, visitor int)");
                sql.execute("SELECT create_distributed_table('example_visits', 'site')");
                sql.execute("INSERT INTO example_visits SELECT g % 50, g % 37 FROM generate_series(1, 10000) g");
                sql.execute("SET LOCAL citus.count_distinct_error_rate = 0.01");
                ResultSet count =
                        sql.executeQuery("SELECT count(DISTINCT visitor) FROM example_visits WHERE site IN (1, 2, 3)");
                count.next();
                System.out.println(count.getLong(1) + " visitors");
                connection.rollback();
            }
        }
    }
}
