#include "runtimes/hotspot/virtual_threads.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::size_t kMostVirtualThreads = 1 << 14;
constexpr std::size_t kMostContainers = 256;
constexpr std::size_t kMostKeptFound = 256;
constexpr std::size_t kMostChunks = 16;
constexpr std::uint32_t kMostPollers = 64;
constexpr int kTriesToList = 3;

TaskId id_of(const Object& thread) {
  const auto number = thread.as("java/lang/VirtualThread").number("tid");
  return number ? light_task(*number) : TaskId{};
}

}  // namespace

std::vector<Object> VirtualThreads::sets_of_threads() {
  const Object statics = heap_.statics_of(containers_.find());
  std::vector<Object> sets{statics["ROOT_CONTAINER"].statics()["VTHREADS"]};
  for (const MapEntry& each : first_entries_of(statics["CONTAINER_REGISTRY"], kMostContainers)) {
    const Object container = each.key["referent"];
    sets.push_back(container[container.has("threads") ? "threads" : "virtualThreads"]);
  }
  return sets;
}

std::vector<ListedTask> VirtualThreads::list() {
  using Found = std::vector<std::pair<ListedTask, std::uint32_t>>;
  const auto find_all = [this] {
    Found found;
    for (const Object& set : sets_of_threads()) {
      for (const MapEntry& each : first_entries_of(set, kMostVirtualThreads - found.size())) {
        // An executor wraps each of its tasks.
        const Object task = each.key["cont"]["target"]["val$task"];
        const Object work = task.has("task") ? task["task"] : task.has("callable") ? task["callable"] : task;
        const bool shows_origin = work && !work.class_name().starts_with("java/");
        const std::uint64_t origin = shows_origin ? std::hash<std::string_view>{}(work.class_name()) : 0;
        if (const TaskId id = id_of(each.key); id != TaskId{}) found.push_back({{id, origin}, each.hash});
      }
    }
    return found;
  };
  std::optional<Found> found;
  for (int tries = 0; tries < kTriesToList && !found && jvm_.data.thread.mounted_object; ++tries)
    found = heap_.read(find_all);
  // A collection outlasts all the tries, and ends no thread.
  if (!found) return listed_;
  listed_.clear();
  hashes_.clear();
  for (const auto& [task, hash] : *found) {
    if (hashes_.emplace(task.id, hash).second) listed_.push_back(task);
  }
  return listed_;
}

Object VirtualThreads::find(TaskId task) {
  if (std::exchange(found_after_, heap_.collections()) != heap_.collections() || found_.size() >= kMostKeptFound)
    found_.clear();
  Object& thread = found_[task];
  if (!thread) thread = search(task);
  return thread.number("state") == thread.statics().number("TERMINATED") ? Object{} : thread;
}

Object VirtualThreads::search(TaskId task) {
  const auto hash = hashes_.find(task);
  if (hash == hashes_.end()) return {};
  for (const Object& set : sets_of_threads()) {
    for (const MapEntry& each : entries_in_bin(set, hash->second)) {
      if (id_of(each.key) == task) return each.key.as("java/lang/VirtualThread");
    }
  }
  return {};
}

int VirtualThreads::descriptor_awaited_by(const Object& thread) {
  const Object statics = heap_.statics_of(poller_.find());
  const Object all = statics["POLLERS"];
  for (const Object& pollers :
       {statics["READ_POLLERS"], statics["WRITE_POLLERS"], all["readPollers"], all["writePollers"]}) {
    for (const Object& poller : pollers.elements(0, kMostPollers)) {
      for (const MapEntry& each : first_entries_of(poller["map"], kMostVirtualThreads)) {
        if (each.value == thread) return static_cast<int>(each.key.number("value").value_or(-1));
      }
    }
  }
  return -1;
}

std::vector<StackChunk> VirtualThreads::chunks_of(const Object& thread) {
  std::vector<StackChunk> chunks;
  Object chunk = thread["cont"]["tail"].snapshot();
  for (std::size_t i = 0; chunk && i < kMostChunks; ++i, chunk = chunk["parent"].snapshot()) {
    const auto bytes = [&](std::string_view field) {
      return static_cast<std::uint32_t>(chunk.number(field).value_or(0)) * kWordBytes;
    };
    const std::uint64_t size = bytes("size");
    // Early builds of JDK 21 keep the size of the bottom frame's arguments in its place.
    const StackChunk each{chunk.address() + chunk.instance_bytes(), bytes("sp"),
                          chunk.has("bottom") ? bytes("bottom") : size - bytes("argsize"), size};
    if (each.sp < each.bottom) chunks.push_back(each);
  }
  return chunks;
}

bool VirtualThreads::is_runnable(const Object& thread) {
  const auto state = thread.number("state");
  const Object constants = thread.statics();
  return std::ranges::any_of(std::array{"NEW", "STARTED", "RUNNABLE", "UNPARKED", "UNBLOCKED", "YIELDED"},
                             [&](const char* name) { return constants.number(name) == state; });
}

}  // namespace whylag::runtimes::hotspot
