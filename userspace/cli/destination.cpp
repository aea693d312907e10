#include "cli/destination.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>
#include <csignal>
#include <random>

#include "cli/invoker.h"

namespace whylag::cli {
namespace {

constexpr mode_t kPrivate = S_IRUSR | S_IWUSR;
constexpr std::size_t kLongestStem = 200;

tl::unexpected<Error> unwritable(std::string_view what, const std::string& path, std::string_view flag,
                                 const Error& why) {
  return fail(fmt::format(
      "cannot write the {} to '{}': {}. Give {} a file of your own, in a directory that exists and is writable.", what,
      path, why.message, flag));
}

bool are_one(const struct stat& some, const struct stat& other) {
  return some.st_dev == other.st_dev && some.st_ino == other.st_ino;
}

struct stat status_of(const Descriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return status;
}

}  // namespace

bool Destination::is_stream() const {
  return place_.own_descriptor || (place_.existing && !S_ISREG(place_.existing->st_mode));
}

// A descriptor is shared and not opened again, so that `>> log` still appends.
Result<> Destination::open(const std::string& path) {
  path_ = path;
  auto place = resolve_safely(path);
  if (!place) return fail(place.error());
  place_ = std::move(*place);
  const int directory = place_.directory.get();
  if (is_stream()) {
    file_ = Descriptor{place_.own_descriptor ? fcntl(*place_.own_descriptor, F_DUPFD_CLOEXEC, 0)
                                             : openat(directory, place_.name.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY)};
    if (!file_) return fail(describe_errno(errno));
    if (place_.existing && !are_one(status_of(file_), *place_.existing)) return fail("it was replaced just now");
  } else if (place_.existing && faccessat(directory, place_.name.c_str(), W_OK, AT_EACCESS) != 0) {
    return fail(describe_errno(errno));
  }
  return {};
}

// A report or a capture names peers, files and traces, so a new file is private to the user who asked for it.
bool Destination::begin_draft(bool keeps_mode) {
  const std::string name = fmt::format("{}.part-{:08x}", place_.name.substr(0, kLongestStem), std::random_device{}());
  file_ = Descriptor{openat(place_.directory.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kPrivate)};
  if (!file_) return false;
  draft_ = name;
  // Anyone may have made a second name for a file.
  if (const auto& old = place_.existing; old && old->st_nlink == 1) {
    if (keeps_mode) fchmod(file_.get(), old->st_mode & ACCESSPERMS);
    return fchown(file_.get(), old->st_uid, old->st_gid) == 0 || errno == EPERM;
  }
  const auto user = sudo_user();
  return !user || fchown(file_.get(), user->uid, user->gid) == 0 || errno == EPERM;
}

bool Destination::put_draft_in_place() {
  const int directory = place_.directory.get();
  if (fsync(file_.get()) != 0 || renameat(directory, draft_.c_str(), directory, place_.name.c_str()) != 0) return false;
  draft_.clear();
  return true;
}

void Destination::discard_draft() {
  if (file_ && !draft_.empty()) unlinkat(place_.directory.get(), std::exchange(draft_, {}).c_str(), 0);
}

Destination::~Destination() { discard_draft(); }

Result<Destination> Destination::for_report(const std::optional<std::string>& path) {
  Destination destination;
  if (!path || path == "-") return destination;
  auto opened = destination.open(*path);
  if (opened && !destination.is_stream() && !destination.begin_draft(true)) opened = fail(describe_errno(errno));
  destination.discard_draft();
  if (!opened) return unwritable("report", *path, "--output", opened.error());
  return destination;
}

Result<Destination> Destination::for_capture(const std::optional<std::string>& path) {
  Destination destination;
  if (!path) return destination;
  auto opened = destination.open(*path);
  if (opened && !destination.is_stream() && !destination.begin_draft(false)) opened = fail(describe_errno(errno));
  if (!opened) return unwritable("capture", *path, "--record", opened.error());
  return destination;
}

bool Destination::is_same_file(const Descriptor& other) const {
  const struct stat own = place_.existing.value_or(status_of(file_));
  return S_ISREG(own.st_mode) && are_one(own, status_of(other));
}

bool Destination::is_same_file(const Destination& other) const {
  return place_.directory && other.place_.directory && !is_stream() && place_.name == other.place_.name &&
         are_one(status_of(place_.directory), status_of(other.place_.directory));
}

// With nothing to replace it has its name at once, so that it is there if whylag is killed.
Descriptor Destination::begin_capture() {
  if (!is_stream() && !place_.existing) put_draft_in_place();
  capture_ = std::exchange(draft_, {});
  return Descriptor{fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)};
}

Result<> Destination::end_capture(const std::optional<Error>& failure) {
  if (failure) return fail(describe_capture_failure(*failure));
  draft_ = capture_;
  if (draft_.empty() || put_draft_in_place()) return {};
  draft_.clear();
  return fail(fmt::format("cannot replace '{}': {}. The capture is beside it, as '{}'.", path_, describe_errno(errno),
                          capture_));
}

std::string Destination::describe_capture_failure(const Error& failure) const {
  const std::string what = fmt::format("the capture '{}' is not complete: {}.", path_, failure.message);
  if (capture_.empty()) return what + " It replays up to where it ends.";
  return fmt::format("{} The old file is kept. Beside it, '{}' replays up to where it ends.", what, capture_);
}

Result<> Destination::write(const std::string& report) {
  return write_with([&](int file) { return write_all(file, report); });
}

Result<> Destination::write_with(const std::function<bool(int)>& writer) {
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  if (path_.empty())
    return writer(STDOUT_FILENO) ? Result<>{}
                                 : fail("cannot write the report to stdout: " + describe_errno(errno) + ".");
  if (is_stream() ? writer(file_.get()) : begin_draft(true) && writer(file_.get()) && put_draft_in_place()) return {};
  const std::string cause = describe_errno(errno);
  discard_draft();
  writer(STDOUT_FILENO);
  return fail(fmt::format("cannot write the report to '{}': {}. It went to stdout instead.", path_, cause));
}

}  // namespace whylag::cli
