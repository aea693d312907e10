#include "runtimes/native/memory.h"

#include <fcntl.h>

#include "runtimes/native/procfs.h"

namespace whylag::runtimes {

Memory::Memory(Pid pid) : file_(open(proc_path(pid, "mem").c_str(), O_RDONLY | O_CLOEXEC)) {}

std::vector<std::uint8_t> Memory::bytes_at(Address address, std::size_t size) const {
  std::vector<std::uint8_t> bytes(size);
  const ssize_t count = pread(file_.get(), bytes.data(), size, static_cast<off_t>(address));
  bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  return bytes;
}

std::string Memory::text_at(Address address, std::size_t longest) const {
  const auto bytes = bytes_at(address, longest);
  return {bytes.begin(), std::ranges::find(bytes, 0)};
}

}  // namespace whylag::runtimes
