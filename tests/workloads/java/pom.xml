<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of the Java workloads. Each profile is one class path. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>whylag</groupId>
  <artifactId>test-clients</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka-clients</artifactId>
      <version>${kafka}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-nop</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
  <profiles>
    <profile>
      <id>kafka3</id>
      <properties><kafka>3.9.1</kafka></properties>
    </profile>
    <profile>
      <id>kafka4</id>
      <properties><kafka>4.4.0</kafka></properties>
    </profile>
  </profiles>
</project>
