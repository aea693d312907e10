#include "runtimes/go/waits.h"

namespace whylag::runtimes::go {
namespace {

constexpr std::string_view kPollerWait = "runtime.netpollblock";
constexpr std::size_t kDeepestWait = 6;
// The runtime parks the goroutine in one function, which its select has called.
constexpr std::size_t kDepthOfSelect = 3;
constexpr std::array<std::pair<std::string_view, Awaiting>, 13> kWaits{{
    {kPollerWait, Awaiting::peer},
    {"time.Sleep", Awaiting::timer},
    {"sync.(*Mutex).Lock", Awaiting::lock},
    {"sync.(*RWMutex).Lock", Awaiting::lock},
    {"sync.(*RWMutex).RLock", Awaiting::lock},
    {"internal/poll.(*fdMutex).rwlock", Awaiting::lock},
    {"runtime.chanrecv", Awaiting::task},
    {"runtime.chansend", Awaiting::task},
    {"runtime.selectgo", Awaiting::task},
    {"runtime.block", Awaiting::task},
    {"runtime.coroswitch", Awaiting::task},
    {"sync.(*WaitGroup).Wait", Awaiting::task},
    {"sync.(*Cond).Wait", Awaiting::task},
}};

Awaiting named_by_frames(const Goroutine& goroutine) {
  for (const auto& activation : first_of(goroutine.activations, kDeepestWait)) {
    for (const Site::Call& call : activation.site->calls) {
      for (const auto& [function, awaiting] : kWaits) {
        if (call.name == function) return awaiting;
      }
      if (call.is_in_dumps && call.frame.is_library != true) return Awaiting::unknown;
    }
  }
  return Awaiting::unknown;
}

// Through TLS, and wrappers that embed a net.Conn.
int descriptor_of_connection(Value connection) {
  constexpr int kMostWrappers = 6;
  for (int depth = 0; connection && depth < kMostWrappers; ++depth) {
    connection = connection.target();
    if (connection.is_a("net.conn")) return static_cast<int>(connection["fd"]["pfd"]["Sysfd"].number().value_or(-1));
    const Value inner = connection["conn"];
    connection = inner ? inner : connection["Conn"];
  }
  return -1;
}

}  // namespace

Waits::Waits(Process& process)
    : process_(&process),
      poll_descriptor_(process.types().structure("runtime", "runtime.pollDesc")),
      http1_connection_(process.types().structure("net/http", "http.persistConn")),
      http2_connection_(process.types().structure("net/http", "http.http2ClientConn")) {}

Awaiting Waits::awaiting(const Goroutine& goroutine) {
  if (goroutine.state == Goroutine::State::in_system_call) return Awaiting::unknown;
  if (goroutine.state != Goroutine::State::parked) return Awaiting::nothing;
  const Awaiting named = named_by_frames(goroutine);
  if (named != Awaiting::task) return named;
  // A sleep that can be cancelled waits for its context too.
  bool has_timer = false;
  for (const Address each : goroutine.channels) {
    const Channel channel = process_->channel_at(each);
    if (!channel.is_of_timer() && !channel.is_signal()) return named;
    has_timer |= channel.is_of_timer();
  }
  const bool is_own_select = std::ranges::any_of(first_of(goroutine.activations, kDepthOfSelect), [](const auto& each) {
    return !each.site->calls.front().frame.is_library.value_or(true);
  });
  return has_timer && (goroutine.channels.size() == 1 || is_own_select) ? Awaiting::timer : named;
}

// The frame keeps the address of the word in which the poller finds the goroutine. The collector has no map of that.
int Waits::polled_in(const Goroutine& goroutine, const Goroutine::Activation& activation) {
  constexpr std::uint64_t kLargestFrame = 256;
  Types& types = process_->types();
  const Address bottom = activation.top - std::min(activation.site->frame_bytes, kLargestFrame);
  for (Address slot = activation.top - 2 * kWordBytes; slot >= bottom && slot < activation.top; slot -= kWordBytes) {
    const Address word = goroutine.word_at(slot);
    if (types.memory().at(word) != goroutine.address) continue;
    for (const char* name : {"rg", "wg"}) {
      const auto waiter = types.field(poll_descriptor_, name);
      const Value polled = waiter ? Value{types, poll_descriptor_, word - waiter->offset} : Value{};
      if (polled && value_in<Address>(polled["self"].bytes(), 0) == polled.address() &&
          value_in<Address>(polled.bytes(), waiter->offset) == goroutine.address)
        return static_cast<int>(polled["fd"].number().value_or(-1));
    }
  }
  return -1;
}

// A connection is told from the frame's other pointers by its buffered reader, which points back.
int Waits::descriptor(const Goroutine& goroutine) {
  if (goroutine.state != Goroutine::State::parked) return -1;
  for (const auto& activation : first_of(goroutine.activations, kDeepestWait)) {
    const std::string& function = activation.site->function();
    if (function == kPollerWait) return polled_in(goroutine, activation);
    if (function == "net/http.(*persistConn).roundTrip") {
      for (const Value& each : process_->candidates_in(goroutine, activation, http1_connection_)) {
        if (each["br"]["rd"].pointer() == each.address()) return descriptor_of_connection(each["conn"]);
      }
    }
    if (function == "net/http.(*http2ClientConn).roundTrip" || function == "net/http.(*http2ClientConn).RoundTrip") {
      for (const Value& each : process_->candidates_in(goroutine, activation, http2_connection_)) {
        const Value connection = each["tconn"];
        if (connection.target() && each["br"]["rd"].pointer() == connection.pointer())
          return descriptor_of_connection(connection);
      }
    }
  }
  return -1;
}

}  // namespace whylag::runtimes::go
