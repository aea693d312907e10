# One library a folder. They share only the structs in include/whylag/, and cli alone wires them together.
function(add_folder folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(whylag_${folder} STATIC ${sources})
  target_include_directories(whylag_${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(whylag_${folder} PUBLIC fmt::fmt tl::expected ${ARGN})
endfunction()

add_subdirectory(jvm_agent)
add_folder(probe agent_jar bpf_skeleton PkgConfig::bpf Zydis::Zydis Threads::Threads)
add_folder(kafka PkgConfig::codecs)
add_folder(lookup PkgConfig::rdkafka Threads::Threads)
add_folder(ledger)
add_folder(diagnosis)
add_folder(output nlohmann_json::nlohmann_json)
add_folder(demo PkgConfig::rdkafka nlohmann_json::nlohmann_json Threads::Threads)
add_folder(cli CLI11::CLI11 whylag_probe whylag_kafka whylag_lookup whylag_ledger whylag_diagnosis whylag_output
           whylag_demo)
target_compile_definitions(whylag_cli PRIVATE WHYLAG_VERSION="${PROJECT_VERSION}")

add_executable(whylag cli/main.cpp)
target_link_libraries(whylag PRIVATE whylag_cli)
set_target_properties(whylag PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
