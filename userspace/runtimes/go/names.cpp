#include "runtimes/go/names.h"

namespace whylag::runtimes::go {
namespace {

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }

// As the module cache spells it.
std::string escaped(std::string_view module) {
  std::string path;
  for (const char letter : module) {
    path += is_capital(letter) ? std::string{'!', static_cast<char>(letter - 'A' + 'a')} : std::string{letter};
  }
  return path;
}

}  // namespace

// By the file, since a library's closure takes the name of the function into which it was inlined.
bool Sources::is_library(std::string_view path) const {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  // Generated code has no folder, and Bazel keeps dependencies under external/.
  if (!has("/") || has("/vendor/") || path.starts_with("vendor/") || path.starts_with("external/")) return true;
  if (!standard_library.empty() && path.starts_with(standard_library)) return true;
  if (has("@v")) return main_module.empty() || !(has(main_module + "@v") || has(escaped(main_module) + "@v"));
  if (!standard_library.empty() || path.starts_with('/') || path.starts_with(main_module + "/")) return false;
  return path.find('.') > path.find('/');
}

Frame frame_of(std::string_view name, std::string_view path, std::int32_t line, const Sources& sources) {
  const std::size_t open = name.find('[');
  const std::size_t close = name.rfind(']');
  std::string printed{name.substr(0, open)};
  const std::size_t folders = printed.rfind('/') + 1;
  std::string package = printed.substr(0, printed.find('.', folders));
  for (std::size_t at = 0; (at = package.find("%2e", at)) != std::string::npos;) package.replace(at, 3, ".");
  if (open != std::string_view::npos) printed += "[...]";
  if (open < close && close != std::string_view::npos) printed += name.substr(close + 1);
  return {.package = std::move(package),
          .function = name == "runtime.gopanic" ? "panic" : printed.substr(folders),
          .file = std::string{path.substr(path.rfind('/') + 1)},
          .line = static_cast<std::uint32_t>(std::max(line, 0)),
          .is_library = sources.is_library(path)};
}

bool is_in_dumps(std::string_view name) {
  constexpr std::string_view kRuntime = "runtime.";
  if (!name.starts_with(kRuntime)) return name.find('.') != std::string_view::npos;
  const std::size_t own = name.find_first_not_of("(*", kRuntime.size());
  const std::size_t last = name.rfind('.') + 1;
  return name == "runtime.gopanic" ||
         (own < name.size() && last < name.size() && is_capital(name[own]) && is_capital(name[last]));
}

bool is_named(std::string_view name, std::string_view wanted) {
  return name.ends_with(wanted) &&
         (name.size() == wanted.size() || name.substr(0, name.size() - wanted.size()).ends_with("vendor/"));
}

}  // namespace whylag::runtimes::go
