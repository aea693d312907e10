#include "session/public_paths.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "runtimes/native/procfs.h"

namespace whylag::session {
namespace {

constexpr std::size_t kMostDirectories = 4096;
constexpr Duration kBetweenExaminations = std::chrono::seconds{2};

// Only the kernel's caches are asked, because the file system may be the very one that hangs.
std::optional<bool> may_others_read(Pid pid, const std::string& directory) {
  constexpr unsigned kReadable = S_IROTH | S_IXOTH;
  const Descriptor found = runtimes::find_cached_in_root(pid, directory);
  struct statx status {};
  if (!found || statx(found.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_MODE, &status) != 0)
    return std::nullopt;
  return (status.stx_mode & kReadable) == kReadable;
}

}  // namespace

// The last answer stands once the process or the directory has gone.
bool PublicPaths::is_public(Pid pid, const std::string& directory) {
  if (directories_.size() >= kMostDirectories) directories_.clear();
  Examined& known = directories_[{pid, directory}];
  const Instant now = std::chrono::steady_clock::now();
  if (now - known.time >= kBetweenExaminations)
    known = {may_others_read(pid, directory).value_or(known.is_public), now};
  return known.is_public;
}

std::string PublicPaths::cut(Pid pid, const std::string& target) {
  const std::size_t root = target.find('/');
  const bool is_abstract = target.find('@') < root;
  if (root == std::string::npos || is_abstract) return target;
  // It is relative, or has lost its start.
  const std::size_t start = target.rfind(' ', root) + 1;
  if (start != root) return target.substr(0, start) + "*";
  const std::scoped_lock lock{mutex_};
  for (std::size_t slash = root; slash != std::string::npos; slash = target.find('/', slash + 1)) {
    if (!is_public(pid, target.substr(root, slash + 1 - root))) return target.substr(0, slash + 1) + "*";
  }
  return target;
}

}  // namespace whylag::session
