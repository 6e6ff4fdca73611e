package dev.shoal.router.jdbc;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;

/** pgjdbc's DataSource with all its properties, leading to Shoal. The server that it names is the coordinator. */
public final class ShoalDataSource extends PGSimpleDataSource {
    private static final long serialVersionUID = 1;

    private @Nullable String shoalPoolSize;

    @Override
    public Connection getConnection(@Nullable String user, @Nullable String password) throws SQLException {
        Properties login = new Properties();
        if (user != null) {
            login.setProperty("user", user);
        }
        if (password != null) {
            login.setProperty("password", password);
        }
        if (shoalPoolSize != null) {
            login.setProperty(ConnectionTarget.POOL_SIZE, shoalPoolSize);
        }
        return Objects.requireNonNull(new ShoalDriver().connect(getUrl(), login));
    }

    @Override
    public String getUrl() {
        return ShoalDriver.PREFIX + super.getUrl().substring(ShoalDriver.POSTGRESQL.length());
    }

    @Override
    public void setUrl(String url) {
        String asPostgresql = ShoalDriver.asPostgresql(url);
        super.setUrl(asPostgresql);
        Properties parsed = Objects.requireNonNull(org.postgresql.Driver.parseURL(asPostgresql, null));
        shoalPoolSize = parsed.getProperty(ConnectionTarget.POOL_SIZE, shoalPoolSize);
    }

    public void setShoalPoolSize(int size) {
        shoalPoolSize = Integer.toString(size);
    }

    @Override
    public String getDescription() {
        return "Shoal";
    }
}
