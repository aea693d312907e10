#include "files/small_file.h"

#include <fstream>

namespace whylag {

Result<std::string> read_small_file(const std::string& path) {
  constexpr std::size_t kLargest = std::size_t{1} << 20U;
  std::ifstream file{path, std::ios::binary};
  std::string bytes(kLargest + 1, '\0');
  if (file) file.read(bytes.data(), std::ssize(bytes));
  if (!file.is_open() || file.bad()) return fail("it cannot be read: " + describe_errno(errno) + ".");
  if (static_cast<std::size_t>(file.gcount()) > kLargest) return fail("it is larger than 1 MiB.");
  return bytes.substr(0, static_cast<std::size_t>(file.gcount()));
}

Result<std::string> as_text(std::string_view bytes) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (bytes.starts_with(kByteOrderMark)) bytes.remove_prefix(kByteOrderMark.size());
  if (bytes.find('\0') != std::string_view::npos) return fail("it is not UTF-8 text. Save it as UTF-8.");
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes.substr(i, 2) != "\r\n") text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

}  // namespace whylag
