# Build from the repository's root: docker build -f docker/router.Dockerfile .
FROM maven:3.9-eclipse-temurin-21 AS build
COPY . /source
RUN /source/shoal --version

FROM eclipse-temurin:21-jre
COPY --from=build /source/cli/target/shoal.jar /opt/shoal.jar
USER nobody
EXPOSE 6543
ENTRYPOINT ["java", "-XX:MaxRAMPercentage=75", "-jar", "/opt/shoal.jar"]
CMD ["--help"]
