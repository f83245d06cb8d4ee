<?xml version="1.0" encoding="UTF-8"?>
<!-- From this folder: cudawhy run mvn -q compile exec:java -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>cudawhy.examples</groupId>
  <artifactId>tensorflow-java</artifactId>
  <version>1</version>

  <properties>
    <tensorflow.version>1.0.0</tensorflow.version>
    <!-- Before 1.0, the native code is in tensorflow-core-api. -->
    <tensorflow.native>tensorflow-core-native</tensorflow.native>
    <tensorflow.platform>linux-x86_64-gpu</tensorflow.platform>
    <exec.mainClass>Sum</exec.mainClass>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.tensorflow</groupId>
      <artifactId>tensorflow-core-api</artifactId>
      <version>${tensorflow.version}</version>
    </dependency>
    <dependency>
      <groupId>org.tensorflow</groupId>
      <artifactId>${tensorflow.native}</artifactId>
      <version>${tensorflow.version}</version>
      <classifier>${tensorflow.platform}</classifier>
    </dependency>
  </dependencies>
</project>
