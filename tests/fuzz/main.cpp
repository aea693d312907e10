// One program for all targets, since each would cost the compiler and the linter half a minute. WHYLAG_FUZZ picks one.
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string_view>

using FuzzTarget = int(const std::uint8_t* data, std::size_t size);

// NOLINTBEGIN(readability-redundant-declaration)
// clang-format off
namespace fuzz_framing { FuzzTarget run; }
namespace fuzz_calls { FuzzTarget run; }
namespace fuzz_messages { FuzzTarget run; }
namespace fuzz_batches { FuzzTarget run; }
namespace fuzz_trace_headers { FuzzTarget run; }
namespace fuzz_foreign_files { FuzzTarget run; }
namespace fuzz_runtime_memory { FuzzTarget run; }
namespace fuzz_captures { FuzzTarget run; }
namespace fuzz_librdkafka_memory { FuzzTarget run; }
namespace fuzz_python_tasks { FuzzTarget run; }
namespace fuzz_native_stacks { FuzzTarget run; }
namespace fuzz_go_memory { FuzzTarget run; }
// clang-format on
// NOLINTEND(readability-redundant-declaration)

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::map<std::string_view, FuzzTarget*> kTargets{{"framing", fuzz_framing::run},
                                                                {"calls", fuzz_calls::run},
                                                                {"messages", fuzz_messages::run},
                                                                {"batches", fuzz_batches::run},
                                                                {"trace_headers", fuzz_trace_headers::run},
                                                                {"foreign_files", fuzz_foreign_files::run},
                                                                {"runtime_memory", fuzz_runtime_memory::run},
                                                                {"captures", fuzz_captures::run},
                                                                {"librdkafka_memory", fuzz_librdkafka_memory::run},
                                                                {"python_tasks", fuzz_python_tasks::run},
                                                                {"native_stacks", fuzz_native_stacks::run},
                                                                {"go_memory", fuzz_go_memory::run}};
  static const char* const kName = secure_getenv("WHYLAG_FUZZ");
  static FuzzTarget* const kTarget = kTargets.at(kName == nullptr ? "" : kName);
  return kTarget(data, size);
}
