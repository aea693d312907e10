# One library a folder. It sees include/whylag/, its own headers and those of the folders that it links, itself or through
# them, and no others: each folder's include directory holds nothing but a link to that folder.
function(add_folder folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main.cpp$")
  add_library(whylag_${folder} STATIC ${sources})
  set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers/${folder})
  file(MAKE_DIRECTORY ${headers})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${folder} ${headers}/${folder} SYMBOLIC)
  target_include_directories(whylag_${folder} PUBLIC ${headers} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(whylag_${folder} PUBLIC fmt::fmt tl::expected ${ARGN})
endfunction()

add_subdirectory(clients/java/agent)

add_folder(files)

# Sources of events.
add_folder(runtimes PkgConfig::bpf PkgConfig::dw Zydis::Zydis)
add_folder(probe whylag_runtimes bpf_skeleton PkgConfig::cap Threads::Threads)
add_folder(clients whylag_probe agent_jar)
add_folder(protocols PkgConfig::codecs PkgConfig::nghttp2 resolv)
add_folder(lookup whylag_files PkgConfig::rdkafka PkgConfig::crypto Threads::Threads)
add_folder(metadata whylag_runtimes nlohmann_json::nlohmann_json)
add_folder(capture msgpack PkgConfig::codecs)

# Events to verdicts.
add_folder(analysis)
add_folder(diagnosis)
add_folder(session whylag_clients whylag_protocols whylag_lookup whylag_metadata whylag_capture whylag_analysis
           whylag_diagnosis)
target_compile_definitions(whylag_session PUBLIC WHYLAG_VERSION="${PROJECT_VERSION}")

# What the user sees.
add_folder(output whylag_files nlohmann_json::nlohmann_json PkgConfig::ncurses PkgConfig::prometheus PkgConfig::codecs)
add_folder(http whylag_files PkgConfig::microhttpd PkgConfig::crypto PkgConfig::httplib nlohmann_json::nlohmann_json Threads::Threads)
# The kernel's tcp.h clashes with the C library's, which httplib includes.
set_source_files_properties(http/tcp.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_folder(fleet whylag_http whylag_diagnosis simdjson::simdjson PkgConfig::codecs)
add_folder(compare nlohmann_json::nlohmann_json)
add_folder(demo PkgConfig::rdkafka nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(whylag_demo PRIVATE -fno-omit-frame-pointer)
add_folder(cli CLI11::CLI11 PkgConfig::settings whylag_session whylag_output whylag_http whylag_fleet whylag_compare whylag_demo)

add_executable(whylag cli/main.cpp)
target_link_libraries(whylag PRIVATE whylag_cli)
set_target_properties(whylag PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(CREATE_LINK whylag ${PROJECT_BINARY_DIR}/kubectl-whylag SYMBOLIC)
# A fleet's JSON can be 500 MB, and each byte is checked.
target_compile_options(whylag_output PRIVATE -ftree-vectorize)
