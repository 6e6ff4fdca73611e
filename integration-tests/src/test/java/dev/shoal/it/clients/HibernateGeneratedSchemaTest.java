package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.LockModeType;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Version;
import java.util.function.Consumer;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.exception.ConstraintViolationException;
import org.junit.jupiter.api.Test;

/** An application whose schema Hibernate generates, with the tenant in no key. Only the distribution calls are added. */
class HibernateGeneratedSchemaTest {
    private static final int COMPANY_COUNT = 6;

    @Entity(name = "Company")
    static class Company {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;
    }

    @Entity(name = "Employee")
    static class Employee {
        @Id
        @GeneratedValue
        Long id;

        @ManyToOne(optional = false)
        Company company;

        @ManyToOne
        Employee mentor;

        @Column(unique = true)
        String email;

        @Version
        int version;
    }

    private static SessionFactory buildSessionFactory(Login login, String schemaAction) {
        return new Configuration()
                .addAnnotatedClasses(Company.class, Employee.class)
                .setJdbcUrl(login.url())
                .setCredentials(Cluster.OWNER, Cluster.PASSWORD)
                .setProperty("hibernate.connection.driver_class", "dev.shoal.router.jdbc.ShoalDriver")
                .setProperty("hibernate.hbm2ddl.auto", schemaAction)
                .setProperty("hibernate.jdbc.batch_size", 20)
                .buildSessionFactory();
    }

    private static Employee hire(Session session, long companyId, String email) {
        Employee employee = new Employee();
        employee.company = session.getReference(Company.class, companyId);
        employee.email = email;
        session.persist(employee);
        return employee;
    }

    private static void assertViolation(SessionFactory sessions, String sqlState, Consumer<Session> work) {
        assertThatThrownBy(() -> sessions.inTransaction(work.andThen(Session::flush)))
                .isInstanceOfSatisfying(
                        ConstraintViolationException.class,
                        e -> assertThat(e.getSQLState()).isEqualTo(sqlState));
    }

    @Test
    void keysHoldAcrossCompanies() {
        try (TestDatabase db = TestDatabase.create()) {
            db.session().execute("SET citus.shard_count = 3");
            buildSessionFactory(db.login(Frontend.DRIVER), "create-only").close();
            db.session()
                    .execute(
                            "SELECT create_distributed_table('company', 'id')",
                            "SELECT create_distributed_table('employee', 'company_id')");

            try (SessionFactory sessions = buildSessionFactory(db.login(Frontend.DRIVER), "validate")) {
                sessions.inTransaction(session -> {
                    Employee previous = null;
                    for (long id = 1; id <= COMPANY_COUNT; id++) {
                        session.persist(new Company());
                        Employee employee = hire(session, id, "employee" + id + "@example.com");
                        employee.mentor = previous;
                        previous = employee;
                    }
                });
                assertViolation(sessions, "23505", session -> hire(session, 2, "employee1@example.com"));
                assertViolation(sessions, "23503", session -> session.remove(session.find(Employee.class, 1L)));
                sessions.inTransaction(session -> {
                    Employee moved = session.find(Employee.class, 1L, LockModeType.PESSIMISTIC_WRITE);
                    moved.company = session.find(Company.class, 2L);
                    moved.email = "moved@example.com";
                    session.remove(session.find(Employee.class, (long) COMPANY_COUNT));
                });
                sessions.inTransaction(session -> {
                    hire(session, 3, "employee1@example.com");
                    assertThat(session.find(Employee.class, 2L).mentor.email).isEqualTo("moved@example.com");
                    assertThat(session.createSelectionQuery(
                                            "select count(*) from Employee where company.id = 2", Long.class)
                                    .getSingleResult())
                            .isEqualTo(2);
                });
            }
        }
    }
}
