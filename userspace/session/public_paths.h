#pragma once

#include <map>
#include <mutex>
#include <string>

#include "whylag/basics.h"

namespace whylag::session {

// What any user could learn of a process's paths by listing directories.
class PublicPaths {
 public:
  // A path in the target ends with `*` after the first directory that others may not read, or that cannot be examined.
  std::string cut(Pid pid, const std::string& target);

 private:
  struct Examined {
    bool is_public = false;
    Instant time;
  };

  bool is_public(Pid pid, const std::string& directory);

  std::mutex mutex_;
  std::map<std::pair<Pid, std::string>, Examined> directories_;
};

}  // namespace whylag::session
