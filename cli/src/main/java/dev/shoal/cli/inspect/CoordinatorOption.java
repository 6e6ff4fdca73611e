package dev.shoal.cli.inspect;

import dev.shoal.catalog.Node;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.client.Login;
import dev.shoal.router.backend.Connector;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import picocli.CommandLine.Option;

final class CoordinatorOption {
    @Option(
            names = "--coordinator",
            paramLabel = "URL",
            description = "postgresql://user@host:port/db, with the password in PGPASSWORD or SHOAL_PASSWORD."
                    + " The default is the coordinator of 'shoal local'.")
    private String url = "postgresql://postgres@127.0.0.1:6544/postgres";

    Login getLogin() {
        Login login = Login.parse(url);
        Map<String, String> properties = new HashMap<>(login.properties());
        properties.putIfAbsent("user", Objects.requireNonNullElse(System.getenv("PGUSER"), LocalCluster.USER));
        properties.computeIfAbsent("password", name -> System.getenv("SHOAL_PASSWORD"));
        return new Login(false, login.host(), login.port(), login.database(), properties);
    }

    ServerConnections connect() {
        Login login = getLogin();
        Properties properties = new Properties();
        properties.putAll(login.properties());
        return new ServerConnections(
                new Connector(login.database(), new Properties(), properties),
                Node.coordinator(login.host(), login.port()));
    }
}
