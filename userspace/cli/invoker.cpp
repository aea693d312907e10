#include "cli/invoker.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace whylag::cli {
namespace {

std::optional<unsigned> id_in(const char* variable) {
  const char* value = secure_getenv(variable);
  const std::string_view text = value == nullptr ? "" : value;
  unsigned id = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{id} : std::nullopt;
}

}  // namespace

std::optional<User> sudo_user() {
  const auto uid = id_in("SUDO_UID");
  if (geteuid() != 0 || !uid || *uid == 0) return std::nullopt;
  passwd entry{};
  passwd* account = nullptr;
  std::array<char, 16384> text{};
  getpwuid_r(*uid, &entry, text.data(), text.size(), &account);
  if (account == nullptr) return User{*uid, id_in("SUDO_GID").value_or(*uid), {}, {}};
  return User{*uid, id_in("SUDO_GID").value_or(account->pw_gid), account->pw_name, account->pw_dir};
}

}  // namespace whylag::cli
