#include "runtimes/go/goroutines.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::uint64_t kMostGoroutines = 131'072;
constexpr std::uint64_t kLargestGoroutine = 2048;
constexpr std::uint64_t kMostBytesAtOnce = std::uint64_t{64} << 10U;
constexpr std::uint64_t kWidestGap = 4096;
constexpr std::uint64_t kMostStackBytes = std::uint64_t{128} << 10U;
constexpr std::size_t kMostActivations = 256;
constexpr std::size_t kMostChannels = 64;
constexpr std::size_t kMostEnded = 256;
constexpr int kAttempts = 2;

using Slice = std::array<std::uint64_t, 3>;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32U;
}

}  // namespace

std::optional<Goroutines::Layout> Goroutines::layout_of(Types& types) {
  const Type* g = types.structure("runtime", "runtime.g");
  const Type* m = types.structure("runtime", "runtime.m");
  const Type* wait = types.structure("runtime", "runtime.sudog");
  if (g == nullptr || g->size > kLargestGoroutine) return std::nullopt;
  bool is_whole = true;
  const auto offset = [&](const Type* type, std::string_view path) {
    const auto field = types.field(type, path);
    is_whole &= field.has_value();
    return field ? field->offset : 0;
  };
  Layout layout{.size = g->size,
                .stack_low = offset(g, "stack.lo"),
                .stack_high = offset(g, "stack.hi"),
                .thread = offset(g, "m"),
                .saved_sp = offset(g, "sched.sp"),
                .saved_pc = offset(g, "sched.pc"),
                .itself = offset(g, "sched.g"),
                .syscall_sp = offset(g, "syscallsp"),
                .syscall_pc = offset(g, "syscallpc"),
                .status = offset(g, "atomicstatus"),
                .id = offset(g, "goid"),
                .switches = offset(g, "trackingSeq"),
                .started_at = offset(g, "gopc"),
                .function = offset(g, "startpc"),
                .waiting = offset(g, "waiting"),
                .timer = offset(g, "timer"),
                .system_calls = offset(m, "syscalltick"),
                .cgo_calls = offset(m, "ncgocall"),
                .waiter = offset(wait, "g"),
                .next_wait = offset(wait, "waitlink"),
                .channel = offset(wait, "c")};
  if (const auto when = types.field(types.structure("runtime", "runtime.timer"), "when"))
    layout.wake_time = when->offset;
  if (const auto parent = types.field(g, "parentGoid")) layout.parent = parent->offset;
  return is_whole ? std::optional{layout} : std::nullopt;
}

// The main goroutine is its first.
bool Goroutines::is_list(Address slice) const {
  const auto [data, size, capacity] = memory_->at<Slice>(slice);
  const Address first = memory_->at(data);
  return size > 0 && size <= capacity && memory_->at(first + at_.id) == 1 && memory_->at(first + at_.itself) == first;
}

// A stripped program does not name runtime.allgs, but the function that appends to it uses all three of its words.
std::optional<Goroutines> Goroutines::find(Types& types, Code& code) {
  const auto layout = layout_of(types);
  if (!layout) return std::nullopt;
  Goroutines goroutines{types.memory(), code, *layout};
  const std::set<Address> globals = code.instructions_of_runtime("runtime.allgadd").data();
  for (const Address global : globals) {
    if (!globals.contains(global + kWordBytes) || !globals.contains(global + 2 * kWordBytes) ||
        !goroutines.is_list(global))
      continue;
    goroutines.all_ = global;
    return goroutines;
  }
  return std::nullopt;
}

std::optional<Goroutine::State> Goroutines::state_in(Bytes g) const {
  constexpr std::uint32_t kBeingScanned = 0x1000;
  enum Status : std::uint32_t { runnable = 1, running, system_call, waiting, moving = 8, preempted, leaked };
  switch (value_in<std::uint32_t>(g, at_.status) & ~kBeingScanned) {
    case runnable:
    case preempted: return Goroutine::State::runnable;
    case running:
    case moving: return Goroutine::State::running;
    case system_call: return Goroutine::State::in_system_call;
    case waiting:
    case leaked: return Goroutine::State::parked;
    default: return std::nullopt;
  }
}

// They are never freed, and most lie side by side.
const std::vector<Goroutines::Listed>& Goroutines::list() {
  const auto [data, size, capacity] = memory_->at<Slice>(all_);
  const auto pointers = memory_->bytes_at(data, std::min({size, capacity, kMostGoroutines}) * kWordBytes);
  std::vector<Address> addresses(pointers.size() / kWordBytes);
  for (std::size_t index = 0; index < addresses.size(); ++index)
    addresses[index] = value_in<Address>(pointers, index * kWordBytes);
  std::ranges::sort(addresses);
  listed_.clear();
  ended_.clear();
  for (auto next = addresses.begin(); next != addresses.end();) {
    const Address first = *next;
    auto last = std::adjacent_find(next, addresses.end(), [&](Address one, Address other) {
      return other - one > kWidestGap || other - first > kMostBytesAtOnce;
    });
    if (last == addresses.end()) --last;
    const auto bytes = memory_->bytes_at(first, *last - first + at_.size);
    for (; next <= last; ++next) {
      const Bytes g = Bytes{bytes}.subspan(std::min(*next - first, bytes.size()));
      const auto word = std::bind_front(value_in<std::uint64_t>, g);
      if (word(at_.itself) != *next || word(at_.id) == 0 || (!state_in(g) && ended_.size() >= kMostEnded)) continue;
      (state_in(g) ? listed_ : ended_)
          .push_back({word(at_.id), *next, word(at_.started_at), word(at_.function), at_.parent ? word(*at_.parent) : 0,
                      mixed(word(at_.saved_pc), value_in<std::uint8_t>(g, at_.switches)) | 1U});
    }
  }
  std::ranges::sort(listed_, {}, &Listed::id);
  return listed_;
}

bool Goroutines::is_alive(const Listed& listed) const {
  const auto g = memory_->bytes_at(listed.address, at_.size);
  return state_in(g) && value_in<std::uint64_t>(g, at_.id) == listed.id;
}

std::optional<Goroutines::Registers> Goroutines::registers_of(const Listed& listed) const {
  const auto g = memory_->bytes_at(listed.address, at_.size);
  const auto word = std::bind_front(value_in<std::uint64_t>, Bytes{g});
  const auto state = state_in(g);
  if (!state || word(at_.id) != listed.id) return std::nullopt;
  const bool is_in_call = word(at_.syscall_sp) != 0;
  Registers registers{*state,
                      word(at_.stack_low),
                      word(at_.stack_high),
                      word(is_in_call ? at_.syscall_sp : at_.saved_sp),
                      word(is_in_call ? at_.syscall_pc : at_.saved_pc),
                      word(at_.waiting),
                      {value_in<std::uint8_t>(g, at_.switches)}};
  if (state == Goroutine::State::in_system_call) {
    // From Go 1.26 such a call does not count as a switch.
    const Address thread = word(at_.thread);
    registers.counts[1] = thread;
    registers.counts[2] = memory_->at<std::uint32_t>(thread + at_.system_calls);
    registers.counts[3] = memory_->at(thread + at_.cgo_calls);
  } else if (state == Goroutine::State::parked && word(at_.timer) != 0 && at_.wake_time) {
    registers.counts[1] = memory_->at(word(at_.timer) + *at_.wake_time);
  }
  return registers;
}

std::vector<Address> Goroutines::channels_of(Address goroutine, Address waiting) const {
  std::vector<Address> channels;
  const std::uint64_t size =
      std::min(std::max({at_.waiter, at_.next_wait, at_.channel}), kLargestGoroutine) + kWordBytes;
  for (std::size_t count = 0; waiting != 0 && count < kMostChannels; ++count) {
    const auto wait = memory_->bytes_at(waiting, size);
    const auto channel = value_in<Address>(wait, at_.channel);
    if (value_in<Address>(wait, at_.waiter) != goroutine || channel == 0) break;
    channels.push_back(channel);
    waiting = value_in<Address>(wait, at_.next_wait);
  }
  return channels;
}

// By the sizes of frames, as the runtime does. It is believed only if it ends where every goroutine begins.
bool Goroutines::unwind(Goroutine& goroutine, const Registers& registers) {
  constexpr std::uint64_t kMostBytesAboveFirstFrame = 128;
  Address sp = registers.sp;
  Address pc = registers.pc;
  // A return address may be past its line, unlike that of a goroutine that has yet to start or was interrupted.
  const auto unstarted = code_->site_at(pc);
  bool is_exact = unstarted && unstarted->entry == pc;
  while (goroutine.activations.size() < kMostActivations) {
    auto site = code_->site_at(is_exact ? pc : pc - 1);
    if (!site) return false;
    if (site->function() == "runtime.goexit") {
      goroutine.is_cut_short = false;
      return registers.stack_high - sp <= kMostBytesAboveFirstFrame;
    }
    is_exact = site->was_injected();
    const Address top = sp + site->frame_bytes;
    goroutine.activations.push_back({std::move(site), top});
    sp = top + kWordBytes;
    if (sp - registers.sp > goroutine.stack.size()) return sp < registers.stack_high;
    pc = goroutine.word_at(top);
  }
  return true;
}

std::optional<Goroutine> Goroutines::read(std::uint64_t id) {
  const auto listed = std::ranges::lower_bound(listed_, id, {}, &Listed::id);
  return listed != listed_.end() && listed->id == id ? read(*listed) : std::nullopt;
}

std::optional<Goroutine> Goroutines::read(const Listed& listed) {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const auto before = registers_of(listed);
    if (!before) return std::nullopt;
    if (before->state == Goroutine::State::running) break;
    if (before->sp < before->stack_low || before->sp >= before->stack_high) continue;
    const std::uint64_t size = std::min(before->stack_high - before->sp, kMostStackBytes);
    Goroutine goroutine{.id = listed.id,
                        .address = listed.address,
                        .state = before->state,
                        .channels = channels_of(listed.address, before->waiting),
                        .stack_pointer = before->sp,
                        .stack = memory_->bytes_at(before->sp, size)};
    // The count of switches is one byte, and rises only after the state has changed, so the stack is compared too.
    if (goroutine.stack.size() != size || goroutine.stack != memory_->bytes_at(before->sp, size) ||
        registers_of(listed) != before)
      continue;
    if (!unwind(goroutine, *before)) return Goroutine{listed.id, listed.address, before->state};
    std::uint64_t hash = listed.id;
    for (const std::uint64_t count : before->counts) hash = mixed(hash, count);
    for (const Address channel : goroutine.channels) hash = mixed(hash, channel);
    for (const auto& activation : goroutine.activations) hash = mixed(hash, activation.site->address);
    goroutine.wait_id = hash | 1U;
    return goroutine;
  }
  return Goroutine{listed.id, listed.address};
}

bool starts_any_function(Code& code, const Goroutines::Listed& listed) {
  const auto go_statement = code.site_at(listed.started_at - 1);
  if (go_statement == nullptr) return true;
  const std::string& function = go_statement->calls.front().frame.function;
  const std::string_view name = std::string_view{function}.substr(function.rfind('.') + 1);
  return name.starts_with("Go") || name.ends_with("Go") || function.ends_with("Group).Run");
}

}  // namespace whylag::runtimes::go
