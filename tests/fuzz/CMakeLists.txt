# libFuzzer targets, built by the sanitize preset. ctest runs each briefly; scripts/fuzz.sh runs them for long.
# The decoder is compiled again, with coverage and optimised.
file(GLOB decoder_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/userspace/kafka/*.cpp)
add_library(fuzzed_decoder STATIC ${decoder_sources})
target_include_directories(fuzzed_decoder PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/userspace ../unit)
target_link_libraries(fuzzed_decoder PUBLIC fmt::fmt PkgConfig::codecs)
target_compile_options(fuzzed_decoder PUBLIC -O1 -fsanitize=fuzzer-no-link)
set_target_properties(fuzzed_decoder PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_custom_target(fuzzers)
foreach(name framing messages batches trace_headers)
  add_executable(fuzz_${name} ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_decoder -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -max_total_time=5 -max_len=512)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS unit)
endforeach()
