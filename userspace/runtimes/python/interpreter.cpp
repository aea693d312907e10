#include "runtimes/python/interpreter.h"

#include <fmt/format.h>

#include <charconv>

#include "runtimes/native/elf_file.h"

namespace whylag::runtimes::python {
namespace {

// Before 3.11 only the file's name tells.
int minor_version(const Memory& memory, const std::map<std::string, Address>& exports, std::string_view file_name) {
  if (const auto version = exports.find("Py_Version"); version != exports.end())
    return memory.at<std::uint8_t>(version->second + 2);
  constexpr std::string_view kMajor = "python3.";
  int minor = 0;
  if (const std::size_t at = file_name.find(kMajor); at != std::string_view::npos)
    std::from_chars(file_name.data() + at + kMajor.size(), file_name.data() + file_name.size(), minor);
  return minor;
}

}  // namespace

Result<std::optional<Interpreter>> find_interpreter(Pid pid, OpenFile open_file) {
  auto start = find_mapping(pid, "/libpython3.");
  if (!start) start = find_mapping(pid, executable_of(pid));
  if (!start) return std::nullopt;
  const Descriptor file = open_file(pid, *start);
  const ElfFile elf{file};
  const auto runtime = elf.variables("_PyRuntime", start->begin);
  if (!runtime.contains("_PyRuntime")) return std::nullopt;
  if (elf.machine() != Machine::x86_64) return fail("Python is read only on x86-64");
  auto exports = elf.variables("Py", start->begin);
  const Memory memory{pid};
  const int minor = minor_version(memory, exports, start->file_name());
  if (minor < kOldestMinor || minor > kNewestMinor)
    return fail(fmt::format("its Python is not one of 3.{} to 3.{}", kOldestMinor, kNewestMinor));
  const auto layout = layout_of(memory, minor, runtime.at("_PyRuntime"), exports["PyCode_Type"]);
  if (!layout) return fail("its Python has not started, or is a debugging or free-threaded build");
  return Interpreter{*layout, code_of_file(pid, *start)};
}

}  // namespace whylag::runtimes::python
