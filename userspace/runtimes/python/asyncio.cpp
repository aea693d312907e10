#include "runtimes/python/asyncio.h"

namespace whylag::runtimes::python {
namespace {

// In words. A task's coroutine and its name follow the future that it waits for.
struct TaskWords {
  std::size_t state;
  std::size_t future;
  std::size_t size;
};
constexpr ByVersion<TaskWords> kTaskWords{
    {{10, 18, 23}, {11, 19, 24}, {11, 16, 22}, {11, 16, 22}, {12, 14, 18}, {13, 15, 21}}};
constexpr std::size_t kTasksLoop = 2;
constexpr std::uint32_t kPending = 0;
// From 3.14 a task ends with its links in a ring, whose head is a little beyond its thread's public state.
constexpr std::size_t kTasksLinks = 19;
constexpr std::size_t kFirstWordOfRing = 96;
constexpr std::size_t kWordsSearchedForRing = 48;

// Of a weak reference, and of each kind of wrapper.
constexpr std::uint64_t kReferent = 16;
constexpr std::array<std::string_view, 4> kWrappers{"async_generator_asend", "async_generator_athrow",
                                                    "coroutine_wrapper", "anext_awaitable"};

constexpr std::size_t kMostTasks = 20'000;
constexpr std::size_t kMostRechecked = 1024;

}  // namespace

std::vector<ListedTask> AsyncioTasks::list(const std::map<Tid, Address>& thread_states) {
  if (module_ == 0) module_ = objects_.module_named("asyncio.tasks");
  if (module_ == 0) return {};
  std::vector<Address> tasks;
  if (objects_.layout().minor < 14) {
    tasks = tasks_in_set();
  } else {
    for (const auto& [thread, state] : thread_states) {
      if (tasks.size() < kMostTasks) std::ranges::copy(tasks_of_thread(state), std::back_inserter(tasks));
    }
  }

  forget_ended({tasks.begin(), tasks.end()});
  std::set<Address> known;
  for (const auto& [id, identity] : listed_) known.insert(identity.task);
  for (const Address task : tasks) {
    if (listed_.size() >= kMostTasks || !known.insert(task).second) continue;
    if (auto identity = identify(task)) listed_.emplace(light_task(++last_number_), std::move(*identity));
  }
  std::vector<ListedTask> all;
  all.reserve(listed_.size());
  for (const auto& [id, identity] : listed_) {
    const Address frame = identity.frame + objects_.layout().guide.instruction_at;
    all.push_back({id, identity.code, 0, objects_.memory().at<std::uint32_t>(frame)});
  }
  return all;
}

// One that was only missed, while the list changed, keeps its ID. Another task may have taken an address that is still
// present, so those are looked at too, in turns.
void AsyncioTasks::forget_ended(const std::set<Address>& present) {
  const std::size_t turns = listed_.size() / kMostRechecked + 1;
  ++listings_;
  std::erase_if(listed_, [&](const auto& entry) {
    const bool is_due = (static_cast<std::uint64_t>(entry.first) + listings_) % turns == 0;
    return (is_due || !present.contains(entry.second.task)) && identify(entry.second.task) != entry.second;
  });
}

std::vector<Address> AsyncioTasks::tasks_in_set() {
  const Address weak_set =
      objects_.attribute_of(module_, objects_.layout().minor < 12 ? "_all_tasks" : "_scheduled_tasks");
  auto tasks = objects_.elements_of_set(objects_.attribute_of(weak_set, "data"));
  tasks.resize(std::min(tasks.size(), kMostTasks));
  for (Address& each : tasks) each = objects_.memory().at(each + kReferent);
  return tasks;
}

std::vector<Address> AsyncioTasks::tasks_of_thread(Address state) {
  const Memory& memory = objects_.memory();
  Address head = state + kFirstWordOfRing * kWordBytes;
  for (const Address first : objects_.words_at(head, kWordsSearchedForRing)) {
    if (first != 0 && first != head && memory.at(first + kWordBytes) == head &&
        is_task(first - kTasksLinks * kWordBytes)) {
      std::vector<Address> tasks;
      for (Address link = first; link != head && link != 0 && tasks.size() < kMostTasks; link = memory.at(link))
        tasks.push_back(link - kTasksLinks * kWordBytes);
      return tasks;
    }
    head += kWordBytes;
  }
  return {};
}

// A subclass may be larger.
bool AsyncioTasks::is_task(Address object) {
  const auto types = objects_.types_of(object);
  if (std::ranges::count(types, "_asyncio.Task") == 0) return false;
  const std::uint64_t size = objects_.size_of_instance(objects_.memory().at(object + kObjectsType));
  const std::uint64_t expected = objects_.layout().pick(kTaskWords).size * kWordBytes;
  return types.front() == "_asyncio.Task" ? size == expected : size >= expected;
}

std::optional<AsyncioTasks::Identity> AsyncioTasks::identify(Address task) {
  if (!is_task(task)) return std::nullopt;
  const TaskWords& at = objects_.layout().pick(kTaskWords);
  const auto words = objects_.words_at(task, at.size);
  const Address coroutine = words[at.future + 1];
  const Address name = words[at.future + 2];
  if (static_cast<std::uint32_t>(words[at.state]) != kPending) return std::nullopt;
  const Generator outermost = generator_at(objects_, coroutine);
  if (outermost.state == Generator::State::other) return std::nullopt;
  Identity identity{task, coroutine, outermost.activation.code(), outermost.activation.frame};
  // From 3.12 it has only its number until its name is asked for.
  if (objects_.is_a(name, "str")) {
    identity.name = objects_.text_of(name);
  } else if (const auto number = objects_.number_of(name)) {
    identity.name = "Task-" + std::to_string(*number);
  }
  return identity;
}

std::optional<AsyncioTasks::Chain> AsyncioTasks::read(TaskId task) {
  const auto listed = listed_.find(task);
  if (listed == listed_.end()) return std::nullopt;
  Chain chain = follow(listed->second);
  if (identify(listed->second.task) != listed->second) {
    listed_.erase(listed);
    return std::nullopt;
  }
  if (follow(listed->second) != chain) return Chain{.name = std::move(chain.name), .is_running = true};
  return chain;
}

AsyncioTasks::Chain AsyncioTasks::follow(const Identity& identity) {
  const TaskWords& at = objects_.layout().pick(kTaskWords);
  const auto words = objects_.words_at(identity.task, at.size);
  Chain chain{.name = identity.name, .loop = words[kTasksLoop], .future = words[at.future]};
  if (const auto awaited = chain.future != 0 ? identify(chain.future) : std::nullopt)
    chain.awaited_task = awaited->name;
  Address object = identity.coroutine;
  for (std::size_t steps = 0; object != 0 && steps < kMostActivations; ++steps) {
    const auto types = objects_.types_of(object);
    if (!types.empty() && std::ranges::count(kWrappers, types.front()) != 0) {
      object = objects_.memory().at(object + kReferent);
      continue;
    }
    const Generator generator = generator_at(objects_, object);
    if (generator.activation.frame == 0) break;
    if (generator.state != Generator::State::suspended) {
      chain.is_running = true;
      chain.activations.assign(steps == 0 ? 1 : 0, generator.activation);
      break;
    }
    chain.activations.push_back(generator.activation);
    object = generator.awaited;
  }
  std::ranges::reverse(chain.activations);
  return chain;
}

}  // namespace whylag::runtimes::python
