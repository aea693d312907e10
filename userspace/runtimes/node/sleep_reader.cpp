#include "runtimes/node/sleep_reader.h"

#include <cstring>
#include <set>

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::node {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t kStackWords = 8192;
constexpr std::size_t kEnvironmentWords = 512;
constexpr std::size_t kMostTableWords = 4096;
constexpr std::size_t kMostLists = 64;
constexpr std::size_t kMostOfOneLength = 8;
constexpr std::size_t kDeepestAwait = 24;
constexpr std::uint64_t kVirtualTablesHeader = 16;

// In words from an object's start. lib/internal/timers.js has set its classes' fields in this order since Node 12.
enum Word : std::size_t {
  elements = 2,
  contexts_scope = 2,
  previous_context = 3,
  first_variable = 4,
  promises_reactions = 3,
  async_calls_function = 3,
  lists_oldest = 4,
  timers_length = 3,
  timers_newer = 4,
  timers_start = 6,
  timers_callback = 7,
  reaction_words = 6,
  async_call_words = 12,
};

std::vector<Address> words_at(const Memory& memory, Address address, std::size_t count) {
  const auto bytes = memory.bytes_at(address, count * kWordBytes);
  std::vector<Address> words(count);
  std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(words.data()));
  return words;
}

std::vector<Address> words_of(const Heap& heap, Address object, std::size_t count) {
  return words_at(heap.memory(), Heap::field(object, 0), count);
}

Address word_of(const Heap& heap, Address object, std::size_t word) {
  return heap.memory().at(Heap::field(object, word * kWordBytes));
}

bool is_function(const Heap& heap, Address object) {
  const auto type = heap.type_of(object);
  return type >= heap.layout().guide.first_function_type && type <= heap.layout().guide.last_function_type;
}

Address context_of(const Heap& heap, Address function) {
  return heap.memory().at(Heap::field(function, heap.layout().context_at));
}

std::optional<Frame> frame_of(const Heap& heap, Address function) {
  if (!is_function(heap, function)) return std::nullopt;
  Witnesses witnesses{heap.memory()};
  const Address shared = witnesses.read(Heap::field(function, heap.layout().guide.shared_at));
  auto frame = heap.frame_of(shared, heap.memory().at(Heap::field(shared, heap.layout().guide.name_at)), witnesses);
  return witnesses.agree() ? frame : std::nullopt;
}

// The first of the pointers that is to an object with one of these virtual tables.
Address find_object(const Memory& memory, const std::vector<Address>& pointers, const std::set<Address>& tables) {
  for (const Address pointer : std::set(pointers.begin(), pointers.end())) {
    if (pointer % kWordBytes == 0 && tables.contains(memory.at(pointer) - kVirtualTablesHeader)) return pointer;
  }
  return 0;
}

}  // namespace

// main() keeps its Environment on the stack. That has a Realm, which has a handle on the function that runs timers.
std::unique_ptr<SleepReader> SleepReader::open(Pid pid, OpenFile open_file) {
  const auto start = find_v8(pid);
  if (!start) return nullptr;
  const Descriptor file = open_file(pid, *start);
  const ElfFile elf{file};
  const auto layout = layout_of(Memory{pid}, elf.variables(kExportPrefix, start->begin));
  if (!layout) return nullptr;
  Heap heap{Memory{pid}, *layout};
  const Memory& memory = heap.memory();
  auto tables = elf.variables("_ZTVN4node", start->begin);
  const auto stack = words_at(memory, start_of_stack(pid) - kStackWords * kWordBytes, kStackWords);
  const Address environment = find_object(memory, stack, {tables["_ZTVN4node11EnvironmentE"]});
  const Address realm = find_object(memory, words_at(memory, environment, kEnvironmentWords),
                                    {tables["_ZTVN4node14PrincipalRealmE"], tables["_ZTVN4node5RealmE"]});
  for (const Address handle : words_at(memory, realm, kEnvironmentWords)) {
    if (const auto frame = frame_of(heap, memory.at(handle)); frame && frame->function == "processTimers")
      return std::make_unique<SleepReader>(std::move(heap), environment, handle);
  }
  return nullptr;
}

// The table is a variable of the module that the function is in.
Address SleepReader::find_timer_lists() {
  const Address module = word_of(heap_, context_of(heap_, heap_.memory().at(callback_handle_)), previous_context);
  if (!lists_slot_) {
    const Layout& layout = heap_.layout();
    const auto scope = words_of(heap_, word_of(heap_, module, contexts_scope), kFewestLocalsInTable + kDeepestAwait);
    const auto names = std::span{scope}.subspan(std::min<std::size_t>(1 + layout.first_local_slot, kDeepestAwait));
    const auto name = std::ranges::find_if(names, [&](Address each) { return heap_.text_of(each) == "timerListMap"; });
    if (name == names.end()) return 0;
    lists_slot_ = first_variable + static_cast<std::size_t>(name - names.begin());
  }
  return word_of(heap_, word_of(heap_, module, *lists_slot_), elements);
}

// Each length of timer has a list, which is a ring through its timers.
std::vector<SleepReader::Timer> SleepReader::list_timers() {
  const Address table = find_timer_lists();
  const auto size = std::min<std::size_t>(word_of(heap_, table, 1) >> kSmallIntegerShift, kMostTableWords);
  const auto entries = words_of(heap_, table + 2 * kWordBytes, size);
  std::vector<Timer> timers;
  for (std::size_t left = kMostLists; const Address list : std::set(entries.begin(), entries.end())) {
    if (heap_.type_of(list) != heap_.layout().object_type) continue;
    Address timer = word_of(heap_, list, lists_oldest);
    for (std::size_t count = 0; timer != list && count < kMostOfOneLength; ++count) {
      const auto words = words_of(heap_, timer, timers_callback);
      const auto start = number_in(words[timers_start]);
      const auto length = number_in(words[timers_length]);
      if (!start || !length) break;
      timers.push_back({std::exchange(timer, words[timers_newer]), *start, *length});
    }
    if (--left == 0) break;
  }
  return timers;
}

// The Environment has it, as the one number by which no timer is yet to start, and none is long overdue.
std::optional<Instant> SleepReader::find_nodes_start(std::span<const Timer> timers, Instant now) const {
  constexpr std::int64_t kLongOverdue = 2000;
  const std::int64_t present = std::chrono::ceil<milliseconds>(now.time_since_epoch()).count();
  std::set<std::int64_t> fitting;
  for (const Address word : words_at(heap_.memory(), environment_, kEnvironmentWords)) {
    const auto start = static_cast<std::int64_t>(word);
    const auto fits = [&](const Timer& each) {
      return start + each.start <= present && start + each.start + each.length > present - kLongOverdue;
    };
    if (start > 0 && start <= present && std::ranges::all_of(timers, fits)) fitting.insert(start);
  }
  return fitting.size() == 1 ? std::optional{Instant{milliseconds{*fitting.begin()}}} : std::nullopt;
}

// The callback resolves a promise. An await reacts to that with a function whose context has the async call, which has
// a promise of its own. Any other built-in reaction belongs to a race, or the like.
Frames SleepReader::find_awaiters(Address callback) const {
  const Layout& layout = heap_.layout();
  const auto in_context_of = [&](Address function) {
    return word_of(heap_, context_of(heap_, function), first_variable);
  };
  const auto is_built_in = [&](Address function) {
    const Address shared = heap_.memory().at(Heap::field(function, layout.guide.shared_at));
    return is_function(heap_, function) &&
           heap_.type_of(heap_.memory().at(Heap::field(shared, layout.script_at))) != layout.script_type;
  };
  Frames found;
  Address promise = is_built_in(callback) ? in_context_of(callback) : 0;
  for (std::size_t depth = 0; depth < kDeepestAwait && heap_.type_of(promise) == layout.promise_type; ++depth) {
    const Address reaction = word_of(heap_, promise, promises_reactions);
    if (heap_.type_of(reaction) != layout.reaction_type) return {std::move(found.frames), false};
    const auto words = words_of(heap_, reaction, reaction_words);
    const auto handler = std::ranges::find_if(words, is_built_in);
    if (handler == words.end()) {
      promise = first_of_type(reaction, reaction_words, layout.promise_type);
      continue;
    }
    const Address call = in_context_of(*handler);
    if (heap_.type_of(call) != layout.async_function_type) break;
    auto frame = frame_of(heap_, word_of(heap_, call, async_calls_function));
    if (!frame) break;
    found.frames.push_back(std::move(*frame));
    promise = first_of_type(call, async_call_words, layout.promise_type);
  }
  return found;
}

Address SleepReader::first_of_type(Address object, std::size_t words, std::uint32_t type) const {
  for (const Address word : words_of(heap_, object, words)) {
    if (heap_.type_of(word) == type) return word;
  }
  return 0;
}

std::optional<std::int64_t> SleepReader::number_in(Address value) const {
  constexpr double kLargest = 1e12;
  const auto type = heap_.type_of(value);
  const double number = !type                                ? static_cast<std::int32_t>(value >> kSmallIntegerShift)
                        : type == heap_.layout().number_type ? heap_.memory().at<double>(Heap::field(value, kWordBytes))
                                                             : -1;
  return number > 0 && number < kLargest ? std::optional{static_cast<std::int64_t>(number)} : std::nullopt;
}

std::vector<Sleep> SleepReader::read(Instant now, Duration shortest) {
  const std::vector<Timer> timers = list_timers();
  if (!started_ && !timers.empty()) started_ = find_nodes_start(timers, now);
  auto before = std::exchange(awaiters_, {});
  std::vector<Sleep> sleeps;
  for (const auto& [object, start, length] : timers) {
    if (!started_ || milliseconds{length} < shortest || awaiters_.contains({start, length})) continue;
    auto known = before.extract({start, length});
    auto& [frames, is_confirmed] = awaiters_[{start, length}] = known ? std::move(known.mapped()) : Awaiters{};
    if (!is_confirmed) {
      const Frames last = std::exchange(frames, find_awaiters(word_of(heap_, object, timers_callback)));
      is_confirmed = !frames.frames.empty() && frames.is_cut_short == last.is_cut_short &&
                     std::ranges::equal(frames.frames, last.frames, {}, &Frame::function, &Frame::function);
    }
    const Instant began = *started_ + milliseconds{start};
    if (is_confirmed) sleeps.push_back({{began, began + milliseconds{length}}, frames});
  }
  return sleeps;
}

}  // namespace whylag::runtimes::node
