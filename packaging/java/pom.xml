<?xml version="1.0" encoding="UTF-8"?>
<!-- The script beside this file runs it, and fills in the version. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cudawhy</groupId>
  <artifactId>cudawhy</artifactId>
  <version>@VERSION@</version>
  <description>Says why a CUDA program fails, and what to do</description>
  <licenses>
    <license><name>MIT</name></license>
  </licenses>

  <properties>
    <maven.compiler.release>8</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <!-- Newer JDKs warn of release 8 itself. -->
          <compilerArgs><arg>-Xlint:all,-options</arg><arg>-Werror</arg></compilerArgs>
          <showWarnings>true</showWarnings>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <manifest><addDefaultImplementationEntries>true</addDefaultImplementationEntries></manifest>
            <manifestEntries>
              <Premain-Class>cudawhy.Cudawhy</Premain-Class>
              <Automatic-Module-Name>cudawhy</Automatic-Module-Name>
            </manifestEntries>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
