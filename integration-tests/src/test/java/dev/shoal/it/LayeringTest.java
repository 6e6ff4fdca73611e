package dev.shoal.it;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Packages follow the path of a statement, and imports point one way. Maven enforces the order of the modules. */
class LayeringTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(location -> !location.contains("Test") && !location.contains("/it/"))
            .importPackages("dev.shoal");

    @ParameterizedTest(name = "{0} may use: {1}")
    @CsvSource({
        "proxy,       session runtime backend protocol",
        "jdbc,        session runtime backend protocol",
        "session,     runtime statement monitoring routine ddl admin executor planner plan transaction backend protocol",
        "runtime,     statement monitoring admin executor transaction backend protocol",
        "routine,     executor planner plan transaction backend protocol",
        "statement,   routine executor planner plan backend protocol",
        "monitoring,  transaction backend protocol",
        "ddl,         admin executor planner plan transaction backend protocol",
        "admin,       executor planner plan transaction backend protocol",
        "executor,    planner plan transaction backend protocol",
        "planner,     plan protocol",
        "plan,        protocol",
        "transaction, backend protocol",
        "backend,     protocol",
        "protocol,    ''"
    })
    void routerLayersPointOneWay(String layer, String allowed) {
        String[] permitted = Stream.concat(Stream.of(layer), Arrays.stream(allowed.split(" ")))
                .filter(name -> !name.isEmpty())
                .map(LayeringTest::getRouterPackage)
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage(getRouterPackage(layer))
                .should()
                .dependOnClassesThat(resideInAPackage("dev.shoal.router..").and(resideOutsideOfPackages(permitted)))
                .check(CLASSES);
    }

    @Test
    void planningDoesNoInputOrOutput() {
        noClasses()
                .that()
                .resideInAnyPackage(getRouterPackage("plan"), getRouterPackage("planner"), "dev.shoal.sql..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.net..", "java.nio.file..", "java.sql..", "org.postgresql..")
                .check(CLASSES);
    }

    @Test
    void onlyTheParserUsesJSqlParser() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.shoal.sql.parser")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("net.sf.jsqlparser..")
                .check(CLASSES);
    }

    @Test
    void packagesHaveNoCycles() {
        slices().matching("dev.shoal.(**)").should().beFreeOfCycles().check(CLASSES);
    }

    private static String getRouterPackage(String layer) {
        return "dev.shoal.router." + layer + "..";
    }
}
