<?xml version="1.0" encoding="UTF-8"?>
<!-- From this folder: cudawhy run mvn -q scala:run -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cudawhy.examples</groupId>
  <artifactId>tensorflow-scala</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala-library</artifactId>
      <version>2.12.18</version>
    </dependency>
    <dependency>
      <groupId>org.platanios</groupId>
      <artifactId>tensorflow_2.12</artifactId>
      <version>0.4.1</version>
      <classifier>linux-gpu-x86_64</classifier>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
        <version>4.8.1</version>
        <configuration>
          <mainClass>Hello</mainClass>
          <recompileMode>all</recompileMode>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>compile</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
