#include "http/download.h"

#include <fcntl.h>
#include <httplib.h>

#include <future>
#include <semaphore>

#include "files/own_files.h"
#include "http/tcp.h"
#include "whylag/descriptor.h"

namespace whylag::http {
namespace {

constexpr std::size_t kLargestBody = 32 << 20;
// The library puts no bound on headers. This leaves room for what waits in the socket.
constexpr std::size_t kMostBesideBody = 8 << 20;
constexpr std::size_t kMostBodyBytesAtOnce = 256 << 20;
constexpr std::chrono::milliseconds kBetweenChecks{100};
constexpr std::ptrdiff_t kBodiesAtOnce = 8;

// Bodies are read a few at a time, so that hundreds are not half in memory. One that is slow gives up its turn.
struct Turns {
  std::counting_semaphore<kBodiesAtOnce> free{kBodiesAtOnce};
  std::atomic<std::size_t> bytes = 0;
};

// A resolver cannot be interrupted, so the thread that transfers may outlive the caller.
class Transfer {
 public:
  explicit Transfer(Download download) : download_(std::move(download)) {}
  Transfer(const Transfer&) = delete;
  ~Transfer() {
    end_turn();
    turns_->bytes -= received_;
  }

  Result<Response> run() {
    httplib::Client client{download_.url.origin};
    const auto time_left =
        std::chrono::ceil<std::chrono::seconds>(download_.deadline - std::chrono::steady_clock::now()) +
        std::chrono::seconds{1};
    client.set_connection_timeout(time_left);
    client.set_read_timeout(time_left);
    static const std::string kHostsAuthorities = default_authorities();
    client.set_ca_cert_path(download_.trusted.empty() ? kHostsAuthorities : download_.trusted);
    if (!download_.token.empty()) client.set_bearer_token_auth(download_.token);
    // The library can use only the low descriptors.
    client.set_socket_options([this](int socket) {
      const std::scoped_lock lock{mutex_};
      socket_ = Descriptor{fcntl(socket, F_DUPFD_CLOEXEC, FD_SETSIZE)};
    });
    const httplib::Result result = client.Get(
        httplib::append_query_params(download_.url.path, download_.parameters), httplib::Headers{},
        [this](const httplib::Response&) { return take_turn(); },
        [this](const char* bytes, std::size_t size) {
          return add({bytes, size});
        });
    if (result) return Response{result->status, std::move(body_)};
    return fail(refusal_.value_or(explain(result.error())));
  }

  // Fails if it has been cut off.
  Result<> check() {
    if (std::chrono::steady_clock::now() - turn_began_.load() > kBetweenChecks) end_turn();
    const std::scoped_lock lock{mutex_};
    const bool is_flood = bytes_received_on(socket_.get()) > kMostBesideBody + 2 * received_;
    if (!is_flood && std::chrono::steady_clock::now() < download_.deadline) return {};
    shutdown(socket_.get(), SHUT_RDWR);
    return fail(is_flood ? "its answer has no end." : "it did not answer in time.");
  }

 private:
  static std::string explain(httplib::Error error) {
    switch (error) {
      case httplib::Error::Connection: return "it cannot be reached: its name is unknown, or nothing listens there.";
      case httplib::Error::SSLServerVerification:
        return "its certificate is not trusted. Name its authority with --ca-file.";
      case httplib::Error::SSLConnection: return "it does not speak TLS.";
      case httplib::Error::Read: return "its answer broke off, or was not HTTP. If it speaks TLS, use https.";
      default: return "it gave no answer: " + httplib::to_string(error) + ".";
    }
  }

  static std::shared_ptr<Turns> shared_turns() {
    static const auto turns = std::make_shared<Turns>();
    return turns;
  }

  bool take_turn() {
    if (!turns_->free.try_acquire_until(download_.deadline)) return false;
    turn_began_ = std::chrono::steady_clock::now();
    return has_turn_ = true;
  }

  void end_turn() {
    if (has_turn_.exchange(false)) turns_->free.release();
  }

  bool add(std::string_view bytes) {
    received_ += bytes.size();
    const bool is_too_much_at_once = (turns_->bytes += bytes.size()) > kMostBodyBytesAtOnce;
    if (received_ > kLargestBody) {
      refusal_ = "its answer is larger than 32 MiB. Ask for one --group, or a shorter --since.";
    } else if (is_too_much_at_once) {
      refusal_ = "the answers on their way are larger than 256 MiB. Ask for one --group, or a shorter --since.";
    } else {
      body_ += bytes;
    }
    return !refusal_;
  }

  Download download_;
  std::shared_ptr<Turns> turns_ = shared_turns();
  std::atomic<bool> has_turn_ = false;
  std::atomic<Instant> turn_began_;
  std::atomic<std::size_t> received_ = 0;
  std::mutex mutex_;
  Descriptor socket_;
  std::string body_;
  std::optional<std::string> refusal_;
};

}  // namespace

std::optional<Url> parse_url(std::string_view text) {
  const std::size_t scheme = text.starts_with("http://") || text.starts_with("https://") ? text.find('/') + 2 : 0;
  const std::string_view authority = text.substr(scheme, text.find('/', scheme) - scheme);
  const std::string_view host = host_in(authority);
  const std::string_view port =
      authority.substr(std::min(authority.size(), host.size() + (authority.starts_with('[') ? 2 : 0)));
  const bool is_plain = std::ranges::all_of(text, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '@' && letter != '?' && letter != '#';
  });
  if (scheme == 0 || host.empty() || !is_plain || !(port.empty() || parse_address(port))) return std::nullopt;
  std::string path{text.substr(scheme + authority.size())};
  if (path.ends_with('/')) path.pop_back();
  return Url{std::string{text.substr(0, scheme + authority.size())}, path};
}

Result<Downloaded> get(const Download& download) {
  const auto transfer = std::make_shared<Transfer>(download);
  std::packaged_task<Result<Response>()> task{[transfer] { return transfer->run(); }};
  auto outcome = task.get_future();
  std::thread{std::move(task)}.detach();
  while (outcome.wait_for(kBetweenChecks) != std::future_status::ready) {
    if (const Result<> checked = transfer->check(); !checked) {
      outcome.wait_for(kBetweenChecks);
      return fail(checked.error());
    }
  }
  auto response = outcome.get();
  if (!response) return fail(response.error());
  return Downloaded{std::move(*response), transfer};
}

}  // namespace whylag::http
