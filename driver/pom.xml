<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.shoal</groupId>
    <artifactId>shoal</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>shoal-jdbc</artifactId>
  <description>The router as one jar for applications, with its libraries renamed so that they clash with none.</description>

  <dependencies>
    <dependency>
      <groupId>dev.shoal</groupId>
      <artifactId>router</artifactId>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <!-- These stay ordinary dependencies: applications use pgjdbc's interfaces, and bind SLF4J themselves. -->
              <artifactSet>
                <excludes>
                  <exclude>org.postgresql:*</exclude>
                  <exclude>org.checkerframework:*</exclude>
                  <exclude>org.jspecify:*</exclude>
                  <exclude>org.slf4j:*</exclude>
                </excludes>
              </artifactSet>
              <promoteTransitiveDependencies>true</promoteTransitiveDependencies>
              <relocations>
                <relocation>
                  <pattern>com.github.benmanes.caffeine</pattern>
                  <shadedPattern>dev.shoal.shaded.com.github.benmanes.caffeine</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.google.errorprone</pattern>
                  <shadedPattern>dev.shoal.shaded.com.google.errorprone</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>com.zaxxer.hikari</pattern>
                  <shadedPattern>dev.shoal.shaded.com.zaxxer.hikari</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>it.unimi.dsi.fastutil</pattern>
                  <shadedPattern>dev.shoal.shaded.it.unimi.dsi.fastutil</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>net.agkn.hll</pattern>
                  <shadedPattern>dev.shoal.shaded.net.agkn.hll</shadedPattern>
                </relocation>
                <relocation>
                  <pattern>net.sf.jsqlparser</pattern>
                  <shadedPattern>dev.shoal.shaded.net.sf.jsqlparser</shadedPattern>
                </relocation>
              </relocations>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
