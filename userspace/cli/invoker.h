#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace whylag::cli {

struct User {
  uid_t uid = 0;
  gid_t gid = 0;
  std::string name;  // empty, like `home`, for a user with no account
  std::string home;
};

// The user who called sudo. Nothing if whylag was not started that way.
std::optional<User> sudo_user();
// Empty if it is not set.
std::string environment_variable(const std::string& name);
// By a name or a number.
std::optional<uid_t> user_named(const std::string& name);

}  // namespace whylag::cli
