#include "clients/stacks.h"

#include "probe/translation.h"
#include "runtimes/go/samples.h"
#include "runtimes/go/task_reader.h"

namespace whylag::clients {
namespace {

// A runtime that is still starting is ready in a moment. Most other processes never have one, so the wait doubles.
constexpr Duration kFirstWaitForRuntime = std::chrono::milliseconds{100};

}  // namespace

void Stacks::refresh(Instant now) {
  const bool is_sampled = subject_.is_watched || subject_.shows_consumer;
  if (reader_ || !is_sampled || now < next_search_) return;
  between_searches_ = std::max(kFirstWaitForRuntime, 2 * between_searches_);
  next_search_ = now + between_searches_;
  reader_ = runtimes::open_frame_reader(subject_.pid);
  if (reader_) subject_.programs.set_stack_guide(subject_.kernel_pid, reader_->guide());
}

void Stacks::on_stack(Bytes raw, Events& out) {
  auto guided = probe::read_event<wl_guided_stack>(raw);
  if (raw.size() < sizeof(guided)) guided.links = {};
  Event event = probe::event_at(guided.native.header);
  Stack stack = name(event.time, guided);
  if (guided.native.header.type == WL_EVENT_CPU_SAMPLE) {
    event.what = CpuSample{std::move(stack)};
  } else if (stack.frames.empty()) {
    return;
  } else {
    event.what = CallStack{std::move(stack)};
  }
  out.push_back(std::move(event));
}

Stack Stacks::name(Instant sampled, const wl_guided_stack& raw) {
  const auto addresses = std::span{raw.native.frames}.first(std::min<std::size_t>(raw.native.depth, WL_STACK_FRAMES));
  if (const auto* goroutines = dynamic_cast<const runtimes::go::GoroutineReader*>(subject_.tasks.get())) {
    const auto [native_count, own] = runtimes::go::name_sample(goroutines->process()->code(), addresses);
    if (!own.frames.empty()) return runtimes::join(symbols_.name(sampled, addresses.first(native_count)), own);
  }
  const runtimes::Frames own = reader_ ? reader_->read(sampled, raw.links) : runtimes::Frames{};
  if (own.frames.empty()) return symbols_.name(sampled, addresses);
  const auto in_runtime = std::ranges::find_if(addresses, [&](__u64 each) { return reader_->is_own_code(each); });
  return runtimes::join(symbols_.name(sampled, {addresses.begin(), in_runtime}), own);
}

void Stacks::forget_program() {
  if (reader_) subject_.programs.remove_stack_guide(subject_.kernel_pid);
  reader_.reset();
  next_search_ = {};
  between_searches_ = {};
  shed();
}

void Stacks::shed() {
  symbols_ = runtimes::Symbols{subject_.pid, *symbol_files_};
  if (reader_) reader_->shed();
}

}  // namespace whylag::clients
