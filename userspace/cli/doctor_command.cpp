#include <fmt/format.h>
#include <sys/utsname.h>

#include "cli/commands.h"
#include "clients/process.h"
#include "probe/probe.h"

namespace whylag::cli {
namespace {

void print(std::string_view status, std::string_view subject, std::string_view detail) {
  fmt::print("{:<9}{:<15}{}\n", status, subject, detail);
}

template <typename Value>
bool print_requirement(std::string_view subject, const Result<Value>& result, std::string_view when_met) {
  print(result ? "ok" : "MISSING", subject, result ? when_met : result.error().message);
  return result.has_value();
}

void print_feature(std::string_view subject, bool is_there, std::string_view with, std::string_view without) {
  print(is_there ? "ok" : "limited", subject, is_there ? with : without);
}

void print_features(const probe::KernelFeatures& features) {
  print_feature(
      "socket I/O", features.socket_tracepoints, "socket tracepoints",
      "read at sys_exit, which slows every system call on the host a little. Linux 6.3 or later avoids that.");
  print_feature(
      "file reads", features.cached_read_tracepoint, "page cache tracepoint",
      "read at sys_exit, which slows every system call on the host a little. Linux 6.12 or later avoids that.");
  print_feature("major faults", features.fault_tracepoint, "named by file",
                "counted as disk, with no file: this kernel lacks page_fault_user.");
  print_feature(
      "uprobes", features.uprobes, "exact records from librdkafka and Go, and --tls",
      "none, so exact records and --tls only in JVMs. Use a kernel with CONFIG_UPROBE_EVENTS=y, and mount /sys.");
}

}  // namespace

ExitStatus run_doctor() {
  utsname host{};
  uname(&host);
  const auto features = probe::find_kernel_features();
  bool is_ready = print_requirement("kernel", features,
                                    fmt::format("Linux {} on {}, with BTF", static_cast<const char*>(host.release),
                                                static_cast<const char*>(host.machine)));
  is_ready &= print_requirement("privileges", probe::check_privileges(), "may load BPF programs");
  // An empty scope: the programs are loaded and attached, and observe no process.
  std::vector<probe::Feature> optional;
  if (is_ready) {
    const auto probe = probe::Probe::start({.tls = true, .jvm_attach = true}, clients::follow_all_clients());
    is_ready = print_requirement("BPF programs", probe, "verified and attached");
    if (probe) optional = (*probe)->features();
  }
  for (const probe::Feature& feature : optional) {
    if (!feature.failure.empty()) print("limited", "BPF programs", feature.failure);
  }
  if (features) print_features(*features);
  fmt::print("\n{}\n", is_ready ? "whylag can run here." : "whylag cannot run until what is missing is put right.");
  return is_ready ? ExitStatus::reported : ExitStatus::could_not_observe;
}

}  // namespace whylag::cli
