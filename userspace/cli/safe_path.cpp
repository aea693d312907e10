#include "cli/safe_path.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <array>
#include <charconv>
#include <climits>
#include <deque>
#include <filesystem>

#include "cli/invoker.h"

namespace whylag::cli {
namespace {

constexpr int kMostLinks = 40;

bool is_strangers(const struct stat& status) {
  const auto user = sudo_user();
  return status.st_uid != 0 && status.st_uid != geteuid() && (!user || status.st_uid != user->uid);
}

bool is_shared(const Descriptor& directory) {
  struct stat status {};
  return fstat(directory.get(), &status) != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

bool is_in_proc(const Descriptor& directory) {
  struct statfs file_system {};
  return fstatfs(directory.get(), &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

std::optional<int> own_descriptor_at(const SafePath& place) {
  std::error_code error;
  int number = -1;
  std::from_chars(place.name.data(), place.name.data() + place.name.size(), number);
  const bool is_own =
      std::filesystem::equivalent(fmt::format("/proc/self/fd/{}", place.directory.get()), "/proc/self/fd", error);
  return is_own && number >= 0 ? std::optional{number} : std::nullopt;
}

void prepend(const std::filesystem::path& path, std::deque<std::string>& names) {
  const std::vector<std::string> parts{path.begin(), path.end()};
  names.insert(names.begin(), parts.begin(), parts.end());
}

Result<SafePath> checked(SafePath place) {
  if (S_ISDIR(place.existing->st_mode)) return fail(describe_errno(EISDIR));
  if (is_strangers(*place.existing) && is_shared(place.directory))
    return fail("it is another user's file, in a directory that is shared");
  return place;
}

}  // namespace

Result<SafePath> resolve_safely(const std::string& path) {
  SafePath place{Descriptor{open(".", O_PATH | O_CLOEXEC)}};
  std::deque<std::string> names;
  prepend(path, names);
  for (int links = 0; links < kMostLinks;) {
    place.name = names.front().empty() ? "." : names.front();
    names.pop_front();
    // The kernel makes the links in /proc, and only it can follow them.
    const bool is_kernels = is_in_proc(place.directory);
    if (is_kernels && names.empty()) place.own_descriptor = own_descriptor_at(place);
    if (place.own_descriptor) return place;
    Descriptor entry{
        openat(place.directory.get(), place.name.c_str(), O_PATH | O_CLOEXEC | (is_kernels ? 0 : O_NOFOLLOW))};
    if (!entry && errno == ENOENT && names.empty()) return place;
    struct stat status {};
    if (!entry || fstat(entry.get(), &status) != 0) return fail(describe_errno(errno));
    if (S_ISLNK(status.st_mode)) {
      if (is_strangers(status)) return fail(fmt::format("'{}' is another user's link", place.name));
      std::array<char, PATH_MAX + 1> target{};
      if (readlinkat(entry.get(), "", target.data(), PATH_MAX) <= 0) return fail(describe_errno(errno));
      prepend(target.data(), names);
      ++links;
    } else if (names.empty()) {
      place.existing = status;
      return checked(std::move(place));
    } else {
      place.directory = std::move(entry);
    }
  }
  return fail(describe_errno(ELOOP));
}

}  // namespace whylag::cli
