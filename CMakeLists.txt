cmake_minimum_required(VERSION 3.25)
project(whylag VERSION 0.1.0 DESCRIPTION "Says why a Kafka consumer is late" LANGUAGES C CXX)

option(WHYLAG_TESTS "Build the tests" OFF)
set(WHYLAG_SANITIZERS "" CACHE STRING "A value for -fsanitize=")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

# Structs are set by designated initialisers that leave the other members at their defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers -fstack-protector-strong)
# GCC 12 sees an overlap in every `"literal" + std::string`.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(WHYLAG_SANITIZERS)
  add_compile_options(-fsanitize=${WHYLAG_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WHYLAG_SANITIZERS})
endif()

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_package(Threads REQUIRED)
find_package(Zydis REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(bpf REQUIRED IMPORTED_TARGET libbpf>=1.1 libelf)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET zlib snappy liblz4 libzstd)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(ncurses REQUIRED IMPORTED_TARGET ncursesw)

add_subdirectory(bpf)
add_subdirectory(userspace)

if(WHYLAG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(GNUInstallDirs)
install(TARGETS whylag)
