#include "cli/invoker.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string_view>

#include "files/words.h"

namespace whylag::cli {
namespace {

std::optional<unsigned> id_in(const char* variable) { return number_in<unsigned>(environment_variable(variable)); }

}  // namespace

std::string environment_variable(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::optional<uid_t> user_named(const std::string& name) {
  passwd entry{};
  passwd* account = nullptr;
  std::array<char, 16384> text{};
  getpwnam_r(name.c_str(), &entry, text.data(), text.size(), &account);
  return account == nullptr ? number_in<unsigned>(name) : account->pw_uid;
}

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
