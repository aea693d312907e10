# Compiles the programs, links them into one object, and embeds that in a skeleton header.
find_program(BPF_CLANG NAMES clang-16 clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# compile_flags.txt is also how clang-tidy and editors learn the flags.
file(STRINGS compile_flags.txt flags)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(TRANSFORM flags REPLACE "ARCH_x86" "ARCH_arm64")
  list(TRANSFORM flags REPLACE "x86_64" "aarch64")
endif()
if(CMAKE_SYSROOT)
  list(TRANSFORM flags REPLACE "^-idirafter" "-idirafter${CMAKE_SYSROOT}")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.bpf.c)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  file(GLOB headers *.h ../include/whylag/kernel_events.h ../include/whylag/record_summary.h)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${BPF_CLANG} ${flags} -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -c ${source} -o ${object}
    DEPENDS ${source} ${headers} compile_flags.txt
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  list(APPEND objects ${object})
endforeach()

add_custom_command(
  OUTPUT whylag_bpf.skel.h
  COMMAND ${BPFTOOL} gen object whylag_bpf.o ${objects}
  COMMAND ${BPFTOOL} gen skeleton whylag_bpf.o name whylag_bpf > whylag_bpf.skel.h
  DEPENDS ${objects})

add_library(bpf_skeleton INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/whylag_bpf.skel.h)
target_include_directories(bpf_skeleton SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
