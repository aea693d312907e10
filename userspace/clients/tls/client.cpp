#include "clients/tls/client.h"

#include <algorithm>
#include <array>

#include "clients/go/program.h"
#include "clients/returns.h"
#include "runtimes/native/procfs.h"

namespace whylag::clients {
namespace {

constexpr std::string_view kTlsRead = "crypto/tls.(*Conn).Read";
constexpr std::string_view kTlsWrite = "crypto/tls.(*Conn).Write";
constexpr std::string_view kTlsClose = "crypto/tls.(*Conn).Close";
constexpr std::array kGoTlsFunctions{kTlsRead, kTlsWrite, kTlsClose};

// Reading every library's symbols is slow.
bool may_hold_openssl(const runtimes::Mapping& mapping) {
  constexpr std::array<std::string_view, 4> kParts{"ssl", "rdkafka", "libnode", "libpython"};
  return std::ranges::any_of(
      kParts, [&](std::string_view part) { return mapping.file_name().find(part) != std::string::npos; });
}

}  // namespace

void TlsClient::hook(const Sign& sign) {
  if (!subject_.programs.options().tls || subject_.found.runtime == Runtime::jvm || resume_at_) return;
  if (!tried_at_) tried_at_ = sign.time;
  const Result<> hooked = hook_libraries();
  // If it is a consumer, its plaintext will show it.
  subject_.found.may_consume &= !hooked;
  subject_.found.why_tls_is_unread = hooked ? "--tls saw no Kafka request at its TLS library." : hooked.error().message;
}

void TlsClient::refresh(Instant now, Events& out) {
  if (!resume_at_ && is_hooked_ && subject_.programs.is_tls_suspended(subject_.kernel_pid)) {
    resume_at_ = now + kAfterWithdrawal;
    subject_.found.why_tls_is_unread = "raise --overhead, which reading at its TLS library has passed.";
    subject_.found.may_consume |= subject_.speaks_kafka;
    subject_.tell(now, out);
    if (subject_.speaks_kafka) out.push_back({.time = now, .pid = subject_.pid, .what = HooksWithdrawn{}});
  } else if (resume_at_ && now >= *resume_at_) {
    resume_at_.reset();
    subject_.programs.resume_tls(subject_.kernel_pid);
    hook({.time = now});
  }
}

Breakpoints TlsClient::release_spent_hooks(Instant now) {
  if (resume_at_) return release_all_hooks();
  const bool is_of_interest = subject_.speaks_kafka || subject_.shows_consumer || subject_.is_watched;
  return tried_at_ && !is_of_interest && now - *tried_at_ > kLongestSilence ? release_all_hooks() : Breakpoints{};
}

Breakpoints TlsClient::release_all_hooks() {
  tried_at_.reset();
  searched_files_.clear();
  refusal_.reset();
  is_hooked_ = false;
  return std::exchange(hooks_, {});
}

Result<> TlsClient::hook_libraries() {
  const Pid pid = subject_.pid;
  const std::string executable = runtimes::executable_of(pid);
  for (const runtimes::Mapping& mapping : runtimes::executable_mappings(pid)) {
    const bool is_executable = mapping.path == executable;
    if (!(is_executable || may_hold_openssl(mapping)) || !searched_files_.insert(mapping.file_id).second) continue;
    const auto in_go = is_executable && subject_.found.runtime == Runtime::go ? hook_go() : false;
    if (!in_go) return fail(refusal_.emplace(in_go.error()));
    const auto in_c = hook_openssl(runtimes::open_mapped_file(pid, mapping));
    if (!in_c) return fail(refusal_.emplace(in_c.error()));
    is_hooked_ |= *in_go || *in_c;
  }
  if (is_hooked_) return {};
  if (refusal_) return fail(*refusal_);
  return fail(
      "--tls found neither OpenSSL's nor Go's TLS functions in it. If OpenSSL is linked in, keep the symbol table.");
}

Result<bool> TlsClient::hook_go() {
  const probe::Programs& programs = subject_.programs;
  const Pid pid = subject_.pid;
  const auto go = GoProgram::of(pid, kGoTlsFunctions);
  if (!go || !go->has(kTlsRead) || !go->has(kTlsWrite)) return false;
  std::vector<probe::Site> returns;
  go->add_returns(returns, kTlsRead, WL_TLS_GO_READ);
  go->add_returns(returns, kTlsWrite, WL_TLS_GO_WRITE);
  std::vector<probe::Site> entries;
  go->add_entry(entries, kTlsClose, WL_TLS_GO_CLOSE);
  go->add_entry(entries, kTlsRead, WL_TLS_GO_READ);
  go->add_entry(entries, kTlsWrite, WL_TLS_GO_WRITE);
  return programs.allows_hooks(probe::Hooked::tls_entry)
      .and_then(
          [&] { return hooks_.add(programs.program(probe::Hooked::tls_return), false, pid, go->file(), returns); })
      .and_then([&] { return hooks_.add(programs.program(probe::Hooked::tls_entry), false, pid, go->file(), entries); })
      .map([] { return true; });
}

// BoringSSL has the same functions.
Result<bool> TlsClient::hook_openssl(const Descriptor& file) {
  const probe::Programs& programs = subject_.programs;
  const Pid pid = subject_.pid;
  constexpr std::array<std::pair<std::string_view, wl_tls_hook>, 4> kTransfers{{{"SSL_read", WL_TLS_READ},
                                                                                {"SSL_write", WL_TLS_WRITE},
                                                                                {"SSL_read_ex", WL_TLS_READ_EX},
                                                                                {"SSL_write_ex", WL_TLS_WRITE_EX}}};
  const runtimes::ElfFile elf{file};
  const auto functions = elf.functions("SSL_");
  std::vector<probe::Site> sites;
  for (const auto& [name, hook] : kTransfers) {
    if (const auto found = functions.find(std::string{name}); found != functions.end())
      sites.push_back({elf.entry_of(found->second), hook});
  }
  if (sites.size() < 2 || !functions.contains("SSL_free")) return false;
  std::vector<probe::Site> entries{{functions.at("SSL_free"), WL_TLS_FREE}};
  entries.insert(entries.end(), sites.begin(), sites.end());
  return programs.allows_hooks(probe::Hooked::tls_entry)
      .and_then([&] { return returns_of(pid, file, sites); })
      .and_then([&](const Returns& returns) {
        return hooks_.add(programs.program(probe::Hooked::tls_return), returns.are_probes, pid, file, returns.sites);
      })
      .and_then([&] { return hooks_.add(programs.program(probe::Hooked::tls_entry), false, pid, file, entries); })
      .map([] { return true; });
}

}  // namespace whylag::clients
