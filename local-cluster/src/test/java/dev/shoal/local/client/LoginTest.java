package dev.shoal.local.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LoginTest {
    @Test
    void readsALibpqUrl() {
        Login login = Login.parse("postgresql://ann:p+%40ss@db_1:6000/my%20shop?sslmode=verify-full");

        assertThat(login)
                .isEqualTo(new Login(
                        false,
                        "db_1",
                        6000,
                        "my shop",
                        Map.of("user", "ann", "password", "p+@ss", "sslmode", "verify-full")));
        assertThat(login).hasToString("jdbc:postgresql://db_1:6000/my+shop");
    }

    @Test
    void readsAJdbcUrl() {
        Login login = Login.parse("jdbc:shoal://[::1]/shop?user=ann&password=a=b");

        assertThat(login).isEqualTo(new Login(true, "::1", 5432, "shop", Map.of("user", "ann", "password", "a=b")));
        assertThat(login.url()).isEqualTo("jdbc:shoal://[::1]:5432/shop");
    }

    @Test
    void readsSeveralAddresses() {
        assertThat(Login.parse("postgresql://one,two:6000,[::1]/shop").formatAddresses())
                .isEqualTo("one:5432,two:6000,[::1]:5432");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "mysql://ann:secret@host/db",
                "postgresql://ann:secret@host",
                "postgresql://ann:secret%zz@host/db",
                "postgresql://ann:12/secret@host/db",
                "postgresql://ann:secret@one,/db"
            })
    void refusesOtherUrlsWithoutRepeatingThePassword(String url) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Login.parse(url))
                .withMessageNotContaining("secret")
                .withNoCause();
    }
}
