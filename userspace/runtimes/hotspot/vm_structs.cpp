#include "runtimes/hotspot/vm_structs.h"

#include <fmt/format.h>

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::size_t kMostRows = 4096;
constexpr std::size_t kLongestRow = 128;
constexpr std::size_t kLongestVmName = 96;

// An array of rows that ends at one with no name. Further variables give its stride and its columns' offsets.
class Table {
 public:
  Table(const Memory& memory, const std::map<std::string, Address>& exports, std::string_view kind)
      : memory_(memory), exports_(exports), kind_(kind) {}

  [[nodiscard]] std::uint64_t column(std::string_view name) const {
    return variable(fmt::format("Entry{}Offset", name));
  }

  // `visit` takes a row's name and its bytes.
  template <typename Visit>
  void each_row(std::string_view name_column, const Visit& visit) const {
    const std::uint64_t stride = variable("EntryArrayStride");
    if (stride > kLongestRow) return;
    const std::uint64_t name_at = column(name_column);
    const Address first = variable("s");
    for (std::size_t i = 0; i < kMostRows; ++i) {
      const auto row = memory_.bytes_at(first + i * stride, stride);
      const auto name = value_in<Address>(row, name_at);
      if (name == 0) return;
      visit(memory_.text_at(name, kLongestVmName), row);
    }
  }

 private:
  [[nodiscard]] std::uint64_t variable(std::string_view suffix) const {
    const auto found = exports_.find(fmt::format("{}{}{}", kExportPrefix, kind_, suffix));
    return found == exports_.end() ? 0 : memory_.at(found->second);
  }

  const Memory& memory_;
  const std::map<std::string, Address>& exports_;
  std::string_view kind_;
};

}  // namespace

VmStructs read_vm_structs(const Memory& memory, const std::map<std::string, Address>& exports) {
  VmStructs all;
  const Table fields{memory, exports, "Struct"};
  fields.each_row("TypeName", [&, name = fields.column("FieldName"), is_static = fields.column("IsStatic"),
                               address = fields.column("Address"),
                               offset = fields.column("Offset")](const std::string& type, Bytes row) {
    all[type + "::" + memory.text_at(value_in<Address>(row, name), kLongestVmName)] =
        value_in<std::uint64_t>(row, value_in<std::int32_t>(row, is_static) != 0 ? address : offset);
  });
  const Table types{memory, exports, "Type"};
  types.each_row("TypeName", [&, size = types.column("Size")](const std::string& type, Bytes row) {
    all[type] = value_in<std::uint64_t>(row, size);
  });
  const Table constants{memory, exports, "IntConstant"};
  constants.each_row("Name", [&, value = constants.column("Value")](const std::string& name, Bytes row) {
    all[name] = static_cast<std::uint64_t>(std::int64_t{value_in<std::int32_t>(row, value)});
  });
  const Table long_constants{memory, exports, "LongConstant"};
  long_constants.each_row("Name", [&, value = long_constants.column("Value")](const std::string& name, Bytes row) {
    all[name] = value_in<std::uint64_t>(row, value);
  });
  return all;
}

}  // namespace whylag::runtimes::hotspot
