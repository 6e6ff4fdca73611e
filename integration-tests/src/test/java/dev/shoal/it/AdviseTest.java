package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class AdviseTest {
    private static ShoalCommand.Exit advise(TestDatabase db, String option) throws IOException {
        String url = "postgresql://%s:%s@127.0.0.1:%d/%s"
                .formatted(
                        Cluster.OWNER, Cluster.PASSWORD, db.cluster().oracle().port(), db.name());
        return ShoalCommand.run("advise", url, option);
    }

    @Test
    void printsAScriptThatDistributesAPlainDatabase() throws IOException {
        try (TestDatabase db = TestDatabase.create()) {
            db.run("""
                    CREATE TABLE plan (id int PRIMARY KEY);
                    CREATE TABLE team (id int PRIMARY KEY, plan_id int REFERENCES plan);
                    CREATE TABLE "Team Member" (id int PRIMARY KEY, team_id int REFERENCES team, UNIQUE (team_id, id));
                    CREATE TABLE token (member_id int NOT NULL REFERENCES "Team Member");
                    CREATE TABLE booking (team_id int, period tsrange, EXCLUDE USING gist (period WITH &&));
                    CREATE TABLE log (team_id int);
                    CREATE RULE keep AS ON DELETE TO log DO INSTEAD NOTHING;
                    CREATE TABLE migration (version text)""");

            String script = advise(db, "--small-table=1").output();

            assertThat(script)
                    .contains(
                            "-- Tables: 4 to distribute, 1 reference tables, 2 local. Tenant column: team_id.",
                            "--   log: it has the rule \"keep\"",
                            "--   booking: exclusion constraint booking_period_excl",
                            "--   \"Team Member\": Team Member_pkey",
                            "--   token: token_member_id_fkey, to \"Team Member\"")
                    .doesNotContain("Team Member_team_id");
            db.session().execute("SET citus.shard_count = 2", script);
            assertThat(db.session().queryColumn("SELECT table_name || ' ' || distribution_column FROM citus_tables"))
                    .containsExactlyInAnyOrder("plan <none>", "team id", "\"Team Member\" team_id", "token member_id");
            assertThat(advise(db, "--tenant-column=missing").status()).isEqualTo(2);
        }
    }
}
