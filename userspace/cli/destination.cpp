#include "cli/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <tuple>

#include "cli/invoker.h"

namespace whylag::cli {
namespace {

constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;

bool is_regular(const Descriptor& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
}

bool replace_contents(const Descriptor& file, std::string_view text) {
  if (!write_all(file.get(), text)) return false;
  return !is_regular(file) || ftruncate(file.get(), static_cast<off_t>(text.size())) == 0;
}

tl::unexpected<Error> unwritable(std::string_view what, const std::string& path, std::string_view flag) {
  return fail(fmt::format("cannot write the {} to '{}': {}. Give {} a file in a directory that exists and is writable.",
                          what, path, describe_errno(errno), flag));
}

}  // namespace

// A report or a capture names peers, files and traces, so a new file is private to the user who asked for it.
bool Destination::open_file(const std::string& path) {
  path_ = path;
  file_ = Descriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivate)};
  is_new_and_empty_ = static_cast<bool>(file_);
  if (!file_ && errno == EEXIST) file_ = Descriptor{::open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)};
  const auto user = is_new_and_empty_ ? sudo_user() : std::nullopt;
  return file_ && (!user || fchown(file_.get(), user->uid, user->gid) == 0 || errno == EPERM);
}

Result<Destination> Destination::for_report(const std::optional<std::string>& path) {
  Destination destination;
  if (!path || path == "-" || destination.open_file(*path)) return destination;
  return unwritable("report", *path, "--output");
}

Result<Destination> Destination::for_capture(const std::optional<std::string>& path) {
  Destination destination;
  if (!path) return destination;
  const Descriptor& file = destination.file_;
  if (destination.open_file(*path) &&
      (destination.is_new_and_empty_ || !is_regular(file) || fchmod(file.get(), kPrivate) == 0))
    return destination;
  return unwritable("capture", *path, "--record");
}

bool Destination::is_same_file(const Descriptor& other) const {
  struct stat own {};
  struct stat others {};
  return fstat(file_.get(), &own) == 0 && fstat(other.get(), &others) == 0 && S_ISREG(own.st_mode) &&
         own.st_dev == others.st_dev && own.st_ino == others.st_ino;
}

Descriptor Destination::release_emptied() {
  // If it cannot be emptied it cannot be written either, and that is reported.
  if (is_regular(file_)) std::ignore = ftruncate(file_.get(), 0);
  return std::move(file_);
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
