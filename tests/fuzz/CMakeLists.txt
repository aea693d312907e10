# libFuzzer targets, built by the sanitize preset. ctest runs each briefly; scripts/fuzz.sh runs them for long.
# The parsers are compiled again, with coverage and optimised.
file(GLOB_RECURSE parser_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/userspace/protocols/*.cpp
     ${PROJECT_SOURCE_DIR}/userspace/runtimes/*.cpp ${PROJECT_SOURCE_DIR}/userspace/capture/*.cpp)
add_library(fuzzed_parsers STATIC ${parser_sources})
target_include_directories(fuzzed_parsers PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/userspace ../unit)
target_link_libraries(fuzzed_parsers PUBLIC fmt::fmt msgpack PkgConfig::codecs PkgConfig::bpf PkgConfig::dw
                      Zydis::Zydis)
target_compile_options(fuzzed_parsers PUBLIC -O1 -fsanitize=fuzzer-no-link)
set_target_properties(fuzzed_parsers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_custom_target(fuzzers)
foreach(name framing messages batches trace_headers foreign_files runtime_memory captures
        librdkafka_memory python_tasks native_stacks go_memory)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_parsers -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -max_total_time=5 -max_len=512)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS unit)
endforeach()
target_link_libraries(fuzz_captures PRIVATE whylag_session)
foreach(source memory partitions consumer)
  target_sources(fuzz_librdkafka_memory PRIVATE ${PROJECT_SOURCE_DIR}/userspace/clients/librdkafka/${source}.cpp)
endforeach()
target_include_directories(fuzz_librdkafka_memory PRIVATE ${PROJECT_SOURCE_DIR}/bpf)
add_library(sample_library MODULE ../workloads/strict_kernel.cpp)
target_compile_options(sample_library PRIVATE -g -O2 -fno-sanitize=all)
set_target_properties(sample_library PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(fuzz_native_stacks sample_library)
target_compile_definitions(fuzz_native_stacks PRIVATE WHYLAG_SAMPLE_LIBRARY="$<TARGET_FILE:sample_library>")
target_sources(fuzz_go_memory PRIVATE ${PROJECT_SOURCE_DIR}/userspace/clients/go/duties.cpp)
