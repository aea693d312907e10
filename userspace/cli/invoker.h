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

}  // namespace whylag::cli
