#include "runtimes/node/layout.h"

namespace whylag::runtimes::node {

std::optional<Layout> layout_of(const Memory& memory, const std::map<std::string, Address>& exports) {
  // A field's name ends with its type, which changes from one version to the next.
  const auto find = [&](std::string_view start) -> std::optional<std::uint32_t> {
    const std::string name = std::string{kExportPrefix}.append(start);
    const auto found = exports.lower_bound(name);
    if (found == exports.end() || !found->first.starts_with(name)) return std::nullopt;
    return memory.at<std::uint32_t>(found->second);
  };
  bool has_all = true;
  const auto constant = [&](std::string_view start) {
    const auto value = find(start);
    has_all &= value.has_value();
    return value.value_or(0);
  };
  const std::uint32_t function_type = constant("type_JSFunction__");
  const Layout layout{{.type_at = constant("class_Map__instance_type__"),
                       .first_function_type = find("FirstJSFunctionType").value_or(function_type),
                       .last_function_type = find("LastJSFunctionType").value_or(function_type),
                       .shared_at = constant("class_JSFunction__shared__"),
                       .name_at = constant("class_SharedFunctionInfo__name_or_scope_info__")},
                      constant("type_SharedFunctionInfo__"),
                      constant("type_ScopeInfo__"),
                      constant("type_Script__"),
                      constant("class_SharedFunctionInfo__script_"),
                      constant("class_Script__name__"),
                      constant("scopeinfo_idx_ncontextlocals"),
                      constant("scopeinfo_idx_first_vars"),
                      constant("class_JSFunction__context__"),
                      constant("type_JSObject__"),
                      constant("type_HeapNumber__"),
                      constant("type_JSPromise__"),
                      constant("type_PromiseReaction__"),
                      constant("type_JSAsyncFunctionObject__")};
  const bool is_as_walked = constant("TaggedSize") == kWordBytes &&
                            static_cast<std::int32_t>(constant("off_fp_function")) == -16 &&
                            constant("class_String__length__") == 12 && constant("FirstNonstringType") == 128;
  return has_all && is_as_walked ? std::optional{layout} : std::nullopt;
}

}  // namespace whylag::runtimes::node
