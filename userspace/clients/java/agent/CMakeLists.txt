# Builds the agent's jar, with ASM moved into the agent's own package so that it cannot clash with the program's.
find_package(Java 11 REQUIRED COMPONENTS Runtime Development)
foreach(name asm asm-tree asm-commons jarjar)
  find_file(JAR_${name} ${name}.jar PATHS /usr/share/java REQUIRED)
endforeach()
set(asm ${JAR_asm}:${JAR_asm-tree})
file(GLOB sources CONFIGURE_DEPENDS *.java)

add_custom_command(
  OUTPUT agent.jar
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${Java_JAVAC_EXECUTABLE} -Xlint:all -Werror --release 11 -cp ${asm} -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E chdir classes ${Java_JAR_EXECUTABLE} --extract --file ${JAR_asm} org
  COMMAND ${CMAKE_COMMAND} -E chdir classes ${Java_JAR_EXECUTABLE} --extract --file ${JAR_asm-tree} org
  COMMAND ${Java_JAR_EXECUTABLE} --create --file unshaded.jar --manifest ${CMAKE_CURRENT_SOURCE_DIR}/MANIFEST.MF
          -C classes .
  COMMAND ${Java_JAVA_EXECUTABLE} -cp ${JAR_jarjar}:${asm}:${JAR_asm-commons} com.tonicsystems.jarjar.Main process
          ${CMAKE_CURRENT_SOURCE_DIR}/shading.rules unshaded.jar agent.jar
  DEPENDS ${sources} MANIFEST.MF shading.rules
  VERBATIM)

add_library(agent_jar STATIC embed.c)
set_source_files_properties(embed.c PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/agent.jar)
target_sources(agent_jar PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/agent.jar)
target_compile_definitions(agent_jar PRIVATE AGENT_JAR="${CMAKE_CURRENT_BINARY_DIR}/agent.jar")
set_target_properties(agent_jar PROPERTIES UNITY_BUILD OFF C_COMPILER_LAUNCHER "")
