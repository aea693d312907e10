#include "cli/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "cli/invoker.h"

namespace whylag::cli {
namespace {

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
  }
  return true;
}

bool replace_contents(const Descriptor& file, std::string_view text) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !write_all(file.get(), text)) return false;
  return !S_ISREG(status.st_mode) || ftruncate(file.get(), static_cast<off_t>(text.size())) == 0;
}

}  // namespace

Result<Destination> Destination::open(const std::optional<std::string>& path) {
  Destination destination;
  if (!path || path == "-") return destination;
  destination.path_ = *path;
  // A report names peers, files and traces, so a new file is private to the user who asked for it.
  destination.file_ = Descriptor{::open(path->c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  destination.is_new_and_empty_ = static_cast<bool>(destination.file_);
  if (!destination.file_ && errno == EEXIST)
    destination.file_ = Descriptor{::open(path->c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)};
  const auto user = destination.is_new_and_empty_ ? sudo_user() : std::nullopt;
  if (destination.file_ && (!user || fchown(destination.file_.get(), user->uid, user->gid) == 0 || errno == EPERM))
    return destination;
  return fail(fmt::format(
      "cannot write the report to '{}': {}. Give --output a file in a directory that exists and is writable.", *path,
      describe_errno(errno)));
}

Destination::~Destination() {
  if (file_ && is_new_and_empty_) unlink(path_.c_str());
}

Result<> Destination::write(const std::string& report) {
  if (!file_)
    return write_all(STDOUT_FILENO, report) ? Result<>{}
                                            : fail("cannot write the report to stdout: " + describe_errno(errno) + ".");
  if (replace_contents(file_, report)) {
    is_new_and_empty_ = false;
    return {};
  }
  const std::string cause = describe_errno(errno);
  write_all(STDOUT_FILENO, report);
  return fail(fmt::format("cannot write the report to '{}': {}. It went to stdout instead.", path_, cause));
}

}  // namespace whylag::cli
