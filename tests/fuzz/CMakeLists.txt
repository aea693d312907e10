# libFuzzer targets. ctest runs each briefly in the sanitize preset's build; scripts/fuzz.sh runs them for long.
set(coverage -fsanitize-coverage=inline-8bit-counters,pc-table)
foreach(folder protocols runtimes clients capture)
  target_compile_options(whylag_${folder} PRIVATE ${coverage})
endforeach()

add_custom_target(fuzzers)
foreach(name framing messages batches trace_headers foreign_files runtime_memory captures
        librdkafka_memory python_tasks native_stacks go_memory)
  add_executable(fuzz_${name} ${name}.cpp)
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR} ../unit)
  target_compile_options(fuzz_${name} PRIVATE ${coverage})
  target_link_libraries(fuzz_${name} PRIVATE whylag_session -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
  add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -max_total_time=3 -max_len=512)
  set_tests_properties(fuzz.${name} PROPERTIES LABELS unit)
endforeach()

add_library(sample_library MODULE ../workloads/strict_kernel.cpp)
target_compile_options(sample_library PRIVATE -g -O2 -fno-sanitize=all)
set_target_properties(sample_library PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
add_dependencies(fuzz_native_stacks sample_library)
target_compile_definitions(fuzz_native_stacks PRIVATE WHYLAG_SAMPLE_LIBRARY="$<TARGET_FILE:sample_library>")
