#include "probe/uprobes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "runtimes/native/elf_file.h"
#include "whylag/kernel_events.h"

namespace whylag::probe {
namespace {

// Linux 6.6 added these; Debian 12's headers and libbpf are older.
constexpr unsigned kUprobeMultiAttachType = 48;

struct MultiLinkRequest {
  std::uint32_t program = 0;
  std::uint32_t unused_target = 0;
  std::uint32_t attach_type = kUprobeMultiAttachType;
  std::uint32_t unused_flags = 0;
  const char* path = nullptr;
  const std::uint64_t* offsets = nullptr;
  const std::uint64_t* unused_counters = nullptr;
  const std::uint64_t* cookies = nullptr;
  std::uint32_t count = 0;
  std::uint32_t on_return = 0;
  std::uint32_t pid = 0;
  std::uint32_t padding = 0;
};

Descriptor create_multi_link(int program, bool on_return, Pid pid, const std::string& path,
                             std::span<const Site> sites) {
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> cookies;
  for (const Site& site : sites) {
    offsets.push_back(site.file_offset);
    cookies.push_back(site.cookie);
  }
  const MultiLinkRequest request{.program = static_cast<std::uint32_t>(program),
                                 .path = path.c_str(),
                                 .offsets = offsets.data(),
                                 .cookies = cookies.data(),
                                 .count = static_cast<std::uint32_t>(sites.size()),
                                 .on_return = on_return ? 1U : 0U,
                                 .pid = static_cast<std::uint32_t>(pid)};
  return Descriptor{static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)))};
}

void flag_stepped(const runtimes::ElfFile& file, std::vector<Site>& sites) {
  constexpr std::size_t kLongestInstruction = 15;
  for (Site& site : sites) {
    if (runtimes::is_stepped(file.read(site.file_offset, kLongestInstruction), file.machine()))
      site.cookie |= WL_STEPPED_SITE;
  }
}

tl::unexpected<Error> refusal() {
  return fail("the kernel refused a uprobe: " + describe_errno(errno) + ". See `whylag doctor`.");
}

// Early multi links fired only on a process's first thread. The fix also began to refuse negative PIDs, before
// looking at the path, and so can be recognised.
bool try_multi_links() {
  const std::array<bpf_insn, 2> return_zero{
      {{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  bpf_prog_load_opts options{};
  options.sz = sizeof(options);
  options.expected_attach_type = static_cast<bpf_attach_type>(kUprobeMultiAttachType);
  const Descriptor program{
      bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", return_zero.data(), return_zero.size(), &options)};
  const auto is_refused_with = [&](int error, Pid pid) {
    return !create_multi_link(program.get(), false, pid, "/", std::array{Site{}}) && errno == error;
  };
  return program && is_refused_with(EBADF, Pid{}) && is_refused_with(EINVAL, Pid{~0U});
}

}  // namespace

bool multi_links_work() {
  static const bool work = try_multi_links();
  return work;
}

void LinkCloser::operator()(bpf_link* link) const { bpf_link__destroy(link); }

void prefer_multi_link(bpf_program* program) {
  if (multi_links_work())
    bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(kUprobeMultiAttachType));
}

Breakpoints::~Breakpoints() {
  std::vector<std::jthread> closers;
  try {
    for (Descriptor& link : multi_links_) closers.emplace_back([](Descriptor) {}, std::move(link));
    for (Link& link : single_links_) closers.emplace_back([](Link) {}, std::move(link));
  } catch (const std::system_error&) {
    // With no more threads to be had, the rest go one by one.
    return;
  }
}

void Breakpoints::take(Breakpoints other) {
  std::ranges::move(std::exchange(other.single_links_, {}), std::back_inserter(single_links_));
  std::ranges::move(std::exchange(other.multi_links_, {}), std::back_inserter(multi_links_));
}

Result<> Breakpoints::add(bpf_program* program, bool on_return, Pid pid, const Descriptor& file,
                          std::span<const Site> wanted) {
  if (wanted.empty()) return {};
  std::vector<Site> sites{wanted.begin(), wanted.end()};
  if (!on_return) flag_stepped(runtimes::ElfFile{file}, sites);
  const std::string path = fmt::format("/proc/self/fd/{}", file.get());
  if (bpf_program__expected_attach_type(program) == kUprobeMultiAttachType) {
    Descriptor link = create_multi_link(bpf_program__fd(program), on_return, pid, path, sites);
    if (!link) return refusal();
    multi_links_.push_back(std::move(link));
    return {};
  }
  for (const Site& site : sites) {
    bpf_uprobe_opts options{};
    options.sz = sizeof(options);
    options.bpf_cookie = site.cookie | (on_return ? static_cast<std::uint64_t>(pid) << WL_COOKIE_PID_SHIFT : 0);
    options.retprobe = on_return;
    Link link{
        bpf_program__attach_uprobe_opts(program, static_cast<pid_t>(pid), path.c_str(), site.file_offset, &options)};
    if (!link) return refusal();
    single_links_.push_back(std::move(link));
  }
  return {};
}

}  // namespace whylag::probe
