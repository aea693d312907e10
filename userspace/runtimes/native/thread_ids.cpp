#include "runtimes/native/thread_ids.h"

#include <unistd.h>

#include <charconv>
#include <filesystem>

#include "runtimes/native/procfs.h"

namespace whylag::runtimes {
namespace {

std::uint32_t number_in(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// /proc has every thread at its top too, though it lists only processes.
std::vector<std::string> ids_by_namespace(Tid thread) {
  return status_words(Pid{static_cast<std::uint32_t>(thread)}, "NSpid");
}

}  // namespace

std::vector<Tid> threads_of(Pid pid) {
  std::vector<Tid> threads;
  std::error_code error;
  for (std::filesystem::directory_iterator each{proc_path(pid, "task"), error}, end; each != end; each.increment(error))
    threads.push_back(Tid{number_in(each->path().filename().native())});
  return threads;
}

ThreadIds::ThreadIds(Pid pid) : pid_(pid), is_nested_(status_words(pid, "NSpid").size() > 1) {}

Tid ThreadIds::seen_from_outside(std::uint32_t own_id) {
  if (!is_nested_) return Tid{own_id};
  const auto find = [&] {
    const auto found = std::ranges::find(own_ids_, own_id, [](const auto& entry) { return entry.second; });
    return found == own_ids_.end() ? Tid{} : found->first;
  };
  const auto is_alive = [this](Tid thread) {
    return access(proc_path(pid_, "task/" + std::to_string(static_cast<std::uint32_t>(thread))).c_str(), F_OK) == 0;
  };
  if (const Tid known = find(); known != Tid{} && is_alive(known)) return known;
  std::map<Tid, std::uint32_t> before = std::exchange(own_ids_, {});
  for (const Tid thread : threads_of(pid_)) {
    if (auto known = before.extract(thread)) {
      own_ids_.insert(std::move(known));
    } else if (const auto ids = ids_by_namespace(thread); !ids.empty()) {
      own_ids_[thread] = number_in(ids.back());
    }
  }
  return find();
}

}  // namespace whylag::runtimes
