#include "probe/tls_hooks.h"

#include <algorithm>
#include <array>

#include "probe/procfs.h"
#include "probe/returns.h"

namespace whylag::probe {
namespace {

// Reading every library's symbols is slow.
bool may_hold_openssl(const Mapping& mapping) {
  constexpr std::array<std::string_view, 4> kParts{"ssl", "rdkafka", "libnode", "libpython"};
  return std::ranges::any_of(
      kParts, [&](std::string_view part) { return mapping.file_name().find(part) != std::string::npos; });
}

}  // namespace

Result<> TlsHooks::attach(const Programs& programs, Pid pid, const std::optional<GoProgram>& go) {
  const std::string executable = executable_of(pid);
  for (const Mapping& mapping : executable_mappings(pid)) {
    const bool is_executable = mapping.path == executable;
    if (!(is_executable || may_hold_openssl(mapping)) || !searched_files_.insert(mapping.file_id).second) continue;
    const auto in_go = is_executable && go ? go->hook_tls(programs, hooks_) : false;
    if (!in_go) return fail(in_go.error());
    const auto in_c = attach_to_openssl(programs, pid, open_mapped_file(pid, mapping));
    if (!in_c) return fail(in_c.error());
    is_hooked_ |= *in_go || *in_c;
  }
  if (is_hooked_) return {};
  return fail(
      "--tls found neither OpenSSL's nor Go's TLS functions in it. If OpenSSL is linked in, keep the symbol table.");
}

// BoringSSL has the same functions.
Result<bool> TlsHooks::attach_to_openssl(const Programs& programs, Pid pid, const Descriptor& file) {
  constexpr std::array<std::pair<std::string_view, wl_tls_hook>, 4> kTransfers{{{"SSL_read", WL_TLS_READ},
                                                                                {"SSL_write", WL_TLS_WRITE},
                                                                                {"SSL_read_ex", WL_TLS_READ_EX},
                                                                                {"SSL_write_ex", WL_TLS_WRITE_EX}}};
  const ElfFile elf{file};
  const auto functions = elf.functions("SSL_");
  std::vector<Site> sites;
  for (const auto& [name, hook] : kTransfers) {
    if (const auto found = functions.find(std::string{name}); found != functions.end())
      sites.push_back({elf.entry_of(found->second), hook});
  }
  if (sites.size() < 2 || !functions.contains("SSL_free")) return false;
  std::vector<Site> entries{{functions.at("SSL_free"), WL_TLS_FREE}};
  entries.insert(entries.end(), sites.begin(), sites.end());
  return programs.allows_hooks(Hooked::tls_entry)
      .and_then([&] { return returns_of(pid, file, sites); })
      .and_then([&](const Returns& returns) {
        return hooks_.add(programs.program(Hooked::tls_return), returns.are_probes, pid, file, returns.sites);
      })
      .and_then([&] { return hooks_.add(programs.program(Hooked::tls_entry), false, pid, file, entries); })
      .map([] { return true; });
}

}  // namespace whylag::probe
