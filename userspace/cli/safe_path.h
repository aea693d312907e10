#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

#include "whylag/descriptor.h"
#include "whylag/result.h"

namespace whylag::cli {

// Where a path leads, held so that no one can turn it elsewhere afterwards.
struct SafePath {
  Descriptor directory;
  std::string name;
  std::optional<struct stat> existing;
  std::optional<int> own_descriptor;  // as /dev/stdout or /dev/fd/3 name one
};

// Fails at another user's link, and at what another user has put in a directory that they share.
Result<SafePath> resolve_safely(const std::string& path);

}  // namespace whylag::cli
