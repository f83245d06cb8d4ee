// From this folder: cudawhy run sbt run
scalaVersion := "2.12.18"
libraryDependencies += "org.platanios" %% "tensorflow" % "0.4.1" classifier "linux-gpu-x86_64"
fork := true
