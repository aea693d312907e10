find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp differential/*.cpp)
add_executable(unit_tests ${unit_sources})
# For scripts/runtimes.sh, whose many reads need the optimised readers.
file(GLOB reader_sources CONFIGURE_DEPENDS unit/runtimes/*.cpp unit/clients/*.cpp)
add_executable(reader_tests EXCLUDE_FROM_ALL ${reader_sources})
set_target_properties(reader_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(reader_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
foreach(tests unit_tests reader_tests)
  target_include_directories(${tests} PRIVATE unit ${PROJECT_SOURCE_DIR})
  # GCC takes an empty std::optional that is moved for an uninitialised one.
  target_compile_options(${tests} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  target_link_libraries(${tests} PRIVATE whylag_cli GTest::gmock_main rapidcheck)
  target_compile_definitions(${tests} PRIVATE WHYLAG_CORPUS="${PROJECT_SOURCE_DIR}/build/tools/corpus"
                             WHYLAG_UNIT_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}/unit")
endforeach()
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit ENVIRONMENT "RC_PARAMS=seed=20261225")

if(WHYLAG_SANITIZERS AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_subdirectory(fuzz)
endif()

# One consumer: on the system's librdkafka, and with librdkafka linked in.
add_library(consumer_object OBJECT workloads/consumer.cpp)
target_link_libraries(consumer_object PRIVATE nlohmann_json::nlohmann_json)
add_executable(consumer $<TARGET_OBJECTS:consumer_object>)
target_link_libraries(consumer PRIVATE PkgConfig::rdkafka)
add_executable(consumer_static $<TARGET_OBJECTS:consumer_object>)
target_link_libraries(consumer_static PRIVATE librdkafka.a PkgConfig::codecs ssl crypto sasl2 m)
add_executable(racer workloads/racer.cpp)
target_link_libraries(racer PRIVATE PkgConfig::rdkafka)
add_executable(bystander workloads/bystander.cpp)
add_library(strict_kernel SHARED workloads/strict_kernel.cpp)
add_library(ballast SHARED workloads/ballast.cpp)
add_library(c11_threads STATIC workloads/c11_threads.cpp)
add_custom_target(workloads DEPENDS consumer consumer_static racer bystander strict_kernel ballast c11_threads)

add_executable(decoding_benchmark bench/decoding.cpp)
target_include_directories(decoding_benchmark PRIVATE unit)
target_link_libraries(decoding_benchmark PRIVATE whylag_protocols)

# The live tests mostly wait, so suites run side by side. An emulated guest is slow enough alone.
file(GLOB live_suites CONFIGURE_DEPENDS live/test_*.py)
foreach(suite IN LISTS live_suites)
  cmake_path(GET suite STEM name)
  string(REPLACE "test_" "live." name ${name})
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/build/tools/python/bin/pytest -p no:cacheprovider
                                -m "not thorough" ${suite})
  set_tests_properties(${name} PROPERTIES LABELS live TIMEOUT 1200 ENVIRONMENT WHYLAG_BUILD=${PROJECT_BINARY_DIR})
endforeach()
set_tests_properties(live.debian_kernels PROPERTIES RUN_SERIAL ON)
set_tests_properties(live.wire_clients live.tls live.jvm live.diagnosis live.no_harm PROPERTIES COST 10)
set_tests_properties(live.jvm_safety live.causes live.attaching PROPERTIES COST 5)

add_test(NAME captures COMMAND ${PROJECT_SOURCE_DIR}/build/tools/python/bin/pytest -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR}/captures)
set_tests_properties(captures PROPERTIES LABELS captures TIMEOUT 600 ENVIRONMENT WHYLAG_BUILD=${PROJECT_BINARY_DIR})
