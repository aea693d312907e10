#include "http/listener.h"

#include <fmt/format.h>
#include <microhttpd.h>
#include <netdb.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <list>

#include "files/small_file.h"
#include "files/words.h"
#include "http/tcp.h"

namespace whylag::http {
namespace {

constexpr std::size_t kMostConnections = 16;
constexpr std::size_t kBytesOfConnection = 32 << 10;
constexpr unsigned kLongestSilenceSeconds = 5;
constexpr std::size_t kShortestToken = 16;

std::string header_of(MHD_Connection* connection, const char* name) {
  const char* value = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
  return value == nullptr ? "" : value;
}

// NOLINTBEGIN(cppcoreguidelines-pro-type-union-access)
int socket_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

void* context_of(MHD_Connection* connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

std::uint16_t port_of(MHD_Daemon* daemon) { return MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port; }
// NOLINTEND(cppcoreguidelines-pro-type-union-access)

// A health check may only connect.
bool has_asked(int socket) { return bytes_received_on(socket) > 1; }

bool bears(const std::string& authorization, const std::string& token) {
  constexpr std::string_view kScheme = "Bearer ";
  return !token.empty() && authorization.size() == kScheme.size() + token.size() &&
         strncasecmp(authorization.c_str(), kScheme.data(), kScheme.size()) == 0 &&
         CRYPTO_memcmp(&authorization[kScheme.size()], token.data(), token.size()) == 0;
}

MHD_Result respond(MHD_Connection* connection, Response answer) {
  auto* body = std::make_unique<std::string>(std::move(answer.body)).release();
  const std::unique_ptr<MHD_Response, decltype(&MHD_destroy_response)> response{
      MHD_create_response_from_buffer_with_free_callback_cls(
          body->size(), body->data(),
          [](void* sent) { std::default_delete<std::string>{}(static_cast<std::string*>(sent)); }, body),
      MHD_destroy_response};
  if (!response) return MHD_NO;
  const auto add = [&](const char* name, const char* value) { MHD_add_response_header(response.get(), name, value); };
  add("Content-Type", answer.type.c_str());
  add("X-Content-Type-Options", "nosniff");
  add("Cache-Control", "no-store");
  add("Connection", "close");
  if (answer.status == MHD_HTTP_METHOD_NOT_ALLOWED) add("Allow", "GET, HEAD");
  if (answer.status == MHD_HTTP_UNAUTHORIZED) add("WWW-Authenticate", "Bearer");
  return MHD_queue_response(connection, static_cast<unsigned>(answer.status), response.get());
}

}  // namespace

struct Listener::Server {
  struct Connection {
    explicit Connection(int its_socket) : socket(its_socket) {}

    int socket;
    std::atomic<bool> is_answered = false;
    bool is_cut_off = false;
  };

  static MHD_Result on_request(void* server, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* /*body*/, std::size_t* /*size*/,
                               void** /*state*/) try {
    const Server& self = *static_cast<Server*>(server);
    if (std::string_view{method} != "GET" && std::string_view{method} != "HEAD")
      return respond(connection, {MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.\n"});
    Request request{path,
                    header_of(connection, "Host"),
                    {},
                    socket_of(connection),
                    bears(header_of(connection, "Authorization"), self.secrets.token)};
    const auto add = [](void* to, MHD_ValueKind /*kind*/, const char* name, const char* value) {
      static_cast<Request*>(to)->parameters.emplace(name, value == nullptr ? "" : value);
      return MHD_YES;
    };
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &request);
    return respond(connection, self.handler(request));
  } catch (const std::exception&) {
    return MHD_NO;
  }

  static void on_end(void* /*unused*/, MHD_Connection* connection, void** /*state*/, MHD_RequestTerminationCode how) {
    static_cast<Connection*>(context_of(connection))->is_answered = how == MHD_REQUEST_TERMINATED_COMPLETED_OK;
  }

  // The library calls this from one thread, and while the socket is still open.
  static void on_connection(void* server, MHD_Connection* connection, void** context,
                            MHD_ConnectionNotificationCode what) {
    Server& self = *static_cast<Server*>(server);
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
      self.make_room();
      *context = &self.connections.emplace_back(socket_of(connection));
      return;
    }
    const auto* closed = static_cast<Connection*>(*context);
    self.failed_requests += !closed->is_answered && !closed->is_cut_off && has_asked(closed->socket) ? 1 : 0;
    self.connections.remove_if([&](const Connection& each) { return &each == closed; });
  }

  void make_room() {
    const auto is_open = [](const Connection& each) { return !each.is_cut_off && !each.is_answered; };
    if (static_cast<std::size_t>(std::ranges::count_if(connections, is_open)) < kMostConnections) return;
    Connection& oldest = *std::ranges::find_if(connections, is_open);
    oldest.is_cut_off = true;
    shutdown(oldest.socket, SHUT_RDWR);
    ++failed_requests;
  }

  Handler handler;
  Secrets secrets;
  std::list<Connection> connections;
  std::atomic<std::uint64_t> failed_requests = 0;
  std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon{nullptr, MHD_stop_daemon};
};

Result<Secrets> read_secrets(const Security& files) {
  if (files.certificate.has_value() != files.key.has_value()) return fail("TLS takes both a certificate and its key.");
  Secrets secrets;
  for (const auto& [path, text] : {std::pair{files.certificate, &secrets.certificate},
                                   std::pair{files.key, &secrets.key}, std::pair{files.token, &secrets.token}}) {
    const auto read = path ? read_small_file(*path).and_then(as_text) : "";
    if (!read) return fail(fmt::format("{}: {}", *path, read.error().message));
    *text = trimmed(*read);
    if (path && text->size() < kShortestToken) return fail(*path + ": it holds fewer than 16 characters.");
  }
  if (secrets.token.find_first_of(" \t\n") != std::string::npos) return fail(*files.token + ": a token is one word.");
  return secrets;
}

tl::expected<std::unique_ptr<Listener>, Listener::Failure> Listener::open(const Address& address, Handler handler,
                                                                          Secrets secrets) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0)
    return tl::unexpected{Failure{{show(address) + " is not an address."}}};
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> place{found, freeaddrinfo};
  std::unique_ptr<Listener> listener{new Listener};
  Server& server = *listener->server_;
  server.handler = std::move(handler);
  server.secrets = std::move(secrets);
  const bool has_tls = !server.secrets.key.empty();
  std::array<MHD_OptionItem, 3> tls{
      {{has_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, server.secrets.certificate.data()},
       {MHD_OPTION_HTTPS_MEM_KEY, 0, server.secrets.key.data()},
       {MHD_OPTION_END, 0, nullptr}}};
  const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                         (has_tls ? MHD_USE_TLS : 0) | (place->ai_family == AF_INET6 ? MHD_USE_DUAL_STACK : 0);
  errno = 0;
  server.daemon.reset(MHD_start_daemon(
      flags, address.port, nullptr, nullptr, Server::on_request, &server, MHD_OPTION_SOCK_ADDR, place->ai_addr,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, kBytesOfConnection, MHD_OPTION_CONNECTION_TIMEOUT, kLongestSilenceSeconds,
      MHD_OPTION_CONNECTION_LIMIT, static_cast<unsigned>(16 * kMostConnections), MHD_OPTION_NOTIFY_CONNECTION,
      Server::on_connection, &server, MHD_OPTION_NOTIFY_COMPLETED, Server::on_end, nullptr, MHD_OPTION_ARRAY,
      tls.data(), MHD_OPTION_END));
  if (!server.daemon && has_tls && errno != EADDRINUSE && errno != EADDRNOTAVAIL && errno != EACCES)
    return tl::unexpected{Failure{{"the certificate and the key are not a pair in PEM, or the key has a password."}}};
  if (!server.daemon)
    return tl::unexpected{Failure{
        {fmt::format("cannot listen on {}: {}. Choose another address or port.", show(address), describe_errno(errno))},
        false}};
  listener->address_ = {address.host, port_of(server.daemon.get())};
  return listener;
}

Listener::Listener() : server_(std::make_unique<Server>()) {}

Listener::~Listener() = default;

std::uint64_t Listener::failed_requests() const { return server_->failed_requests; }

}  // namespace whylag::http
