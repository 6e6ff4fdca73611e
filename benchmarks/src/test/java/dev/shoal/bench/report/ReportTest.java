package dev.shoal.bench.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

class ReportTest {
    @Test
    void alignsNumbersAndRoundsMeasurements() {
        Report report = new Report(new Chart("t"), List.of("work", "seconds", "rows"));
        report.add(List.of("scan", 0.012345, 1234567L));
        report.note("A note.");

        assertThat(report.table()).isEqualTo("""
                | work | seconds | rows    |
                | ---- | ------- | ------- |
                | scan |  0.0123 | 1234567 |

                A note.""");
    }

    @Test
    void keepsAUsersQueryAsText(@TempDir Path directory) throws Exception {
        String query = "=1, \"a\" </text><script>&";
        Report report = new Report(new Chart("t"), List.of("query", "error"));
        report.add(List.of(query, -0.5));
        report.chart().add(query, "rate", 0.5);

        List<Path> files = report.write(directory, "r");

        assertThat(files.getFirst()).hasContent("query,error\n\"'=1, \"\"a\"\" </text><script>&\",-0.5");
        Document svg = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(files.getLast().toFile());
        assertThat(svg.getElementsByTagName("script").getLength()).isZero();
        assertThat(svg.getDocumentElement().getTextContent()).contains(query);
    }
}
