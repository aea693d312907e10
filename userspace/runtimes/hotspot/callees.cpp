#include "runtimes/hotspot/callees.h"

#include <endian.h>

#include <set>

#include "runtimes/hotspot/constant_pool.h"

namespace whylag::runtimes::hotspot {
namespace {

// Between them are invokespecial and invokestatic.
constexpr std::uint8_t kInvokeVirtual = 0xb6;
constexpr std::uint8_t kInvokeInterface = 0xb9;
constexpr std::uint8_t kMethodTag = 10;
constexpr std::uint8_t kInterfaceMethodTag = 11;
constexpr std::size_t kMostCallees = 256;
constexpr std::size_t kMostHelpers = 16;
constexpr std::uint32_t kMostMethodsOfAClass = 512;
constexpr std::uint32_t kMostAnnotationBytes = 256;
constexpr int kFirstWithClassNamesByIndex = 10;

// Indexes in the constant pool.
struct Callee {
  std::uint16_t type, name, descriptor;
};

// Instructions are not told from operands: a stray pair of bytes would have to name the very method that is sought.
std::set<std::uint16_t> operands_of_calls(Bytes code) {
  std::set<std::uint16_t> operands;
  for (std::size_t at = 0; at + 2 < code.size() && operands.size() < kMostCallees; ++at) {
    if (kInvokeVirtual <= code[at] && code[at] <= kInvokeInterface)
      operands.insert(value_in<std::uint16_t>(code, at + 1));
  }
  return operands;
}

class Bytecode {
 public:
  Bytecode(const Jvm& jvm, Address method)
      : jvm_(jvm),
        const_method_(jvm.memory.at(method + jvm.layout.guide.const_method_at)),
        pool_(jvm.memory.at(const_method_ + jvm.layout.const_method.pool)) {}

  [[nodiscard]] Address holder() const { return jvm_.memory.at(pool_ + jvm_.layout.pool.holder); }
  [[nodiscard]] std::string text(std::uint16_t index) const {
    return pool_text(jvm_.memory, jvm_.layout, pool_, index);
  }

  [[nodiscard]] std::vector<Callee> callees() const {
    const Memory& memory = jvm_.memory;
    const auto& at = jvm_.data.calls;
    const Address cache = memory.at(pool_ + at.cache);
    const Address table = at.array ? memory.at(cache + *at.array) : cache;
    const auto entries = memory.at<std::uint32_t>(table);
    const Address tags = memory.at(pool_ + at.tags) + sizeof(std::int32_t);
    const auto& method = jvm_.layout.const_method;
    std::vector<Callee> all;
    for (const std::uint16_t operand :
         operands_of_calls(memory.bytes_at(const_method_ + method.size_of, field(method.code_size)))) {
      if (operand >= entries) break;
      const auto index = memory.at<std::uint16_t>(table + at.first + operand * at.size_of + at.pool_index);
      if (const auto tag = memory.at<std::uint8_t>(tags + index); tag != kMethodTag && tag != kInterfaceMethodTag)
        continue;
      const auto [type, name_and_type] = entry<Pair>(index);
      const auto [name, descriptor] = entry<Pair>(name_and_type);
      all.push_back({type, name, descriptor});
    }
    return all;
  }

  [[nodiscard]] std::string descriptor() const { return text(field(jvm_.data.calls.descriptor_index)); }

  [[nodiscard]] std::string name() const { return text(field(jvm_.layout.const_method.name_index)); }

  [[nodiscard]] std::vector<Address> methods_of_class() const {
    const Address array = jvm_.memory.at(holder() + jvm_.data.klass.methods);
    std::vector<Address> methods(std::min(jvm_.memory.at<std::uint32_t>(array), kMostMethodsOfAClass));
    for (std::size_t i = 0; i < methods.size(); ++i) methods[i] = jvm_.memory.at(array + (i + 1) * kWordBytes);
    return methods;
  }

  // If it has any, its last word points to them, as the class file has them. If not, that word leads to no such name.
  [[nodiscard]] std::vector<std::uint8_t> annotations() const {
    const Memory& memory = jvm_.memory;
    const std::uint64_t words = memory.at<std::uint32_t>(const_method_ + jvm_.data.calls.words_of_method);
    const Address array = memory.at(const_method_ + (words - 1) * kWordBytes);
    return memory.bytes_at(array + sizeof(std::uint32_t),
                           std::min(memory.at<std::uint32_t>(array), kMostAnnotationBytes));
  }

  // Nothing unless this method's class declares it.
  [[nodiscard]] std::optional<Bytecode> of_own(const Callee& callee) const {
    if (!is_own_class(callee.type)) return std::nullopt;
    for (const Address method : methods_of_class()) {
      const Bytecode each{jvm_, method};
      if (each.field(jvm_.layout.const_method.name_index) == callee.name &&
          each.field(jvm_.data.calls.descriptor_index) == callee.descriptor)
        return each;
    }
    return std::nullopt;
  }

 private:
  using Pair = std::array<std::uint16_t, 2>;

  [[nodiscard]] std::uint16_t field(std::uint64_t offset) const {
    return jvm_.memory.at<std::uint16_t>(const_method_ + offset);
  }

  template <typename Value>
  [[nodiscard]] Value entry(std::uint16_t index) const {
    const auto address = pool_entry(jvm_.memory, jvm_.layout, pool_, index);
    return address ? jvm_.memory.at<Value>(*address) : Value{};
  }

  // In older JDKs the entry is the class once it is resolved, and until then its name with the lowest bit set.
  [[nodiscard]] bool is_own_class(std::uint16_t index) const {
    const Address name = jvm_.memory.at(holder() + jvm_.layout.klass.name);
    if (jvm_.layout.jdk >= kFirstWithClassNamesByIndex) return entry<Address>(entry<Pair>(index)[1]) == name;
    return entry<Address>(index) == holder() || entry<Address>(index) == name + 1;
  }

  const Jvm& jvm_;
  Address const_method_;
  Address pool_;
};

}  // namespace

Address class_of_method(const Jvm& jvm, Address method) { return Bytecode{jvm, method}.holder(); }

std::string descriptor_of(const Jvm& jvm, Address method) { return Bytecode{jvm, method}.descriptor(); }

std::vector<Address> methods_beside(const Jvm& jvm, Address method, std::string_view name) {
  std::vector<Address> methods = Bytecode{jvm, method}.methods_of_class();
  std::erase_if(methods, [&](Address each) { return Bytecode{jvm, each}.name() != name; });
  return methods;
}

// As with calls, a stray pair of bytes would have to name the very type that is sought.
bool has_annotation(const Jvm& jvm, Address method, std::span<const std::string_view> descriptors) {
  const Bytecode code{jvm, method};
  const auto bytes = code.annotations();
  for (std::size_t at = sizeof(std::uint16_t); at + 1 < bytes.size(); ++at) {
    if (std::ranges::count(descriptors, code.text(be16toh(value_in<std::uint16_t>(bytes, at)))) > 0) return true;
  }
  return false;
}

bool calls(const Jvm& jvm, Address method, std::string_view name, std::string_view end_of_descriptor) {
  const Bytecode code{jvm, method};
  const auto is_sought = [&](const Callee& callee) {
    return code.text(callee.name) == name && code.text(callee.descriptor).ends_with(end_of_descriptor);
  };
  const std::vector<Callee> callees = code.callees();
  if (std::ranges::any_of(callees, is_sought)) return true;
  std::size_t helpers = 0;
  for (const Callee& callee : callees) {
    const auto helper =
        helpers == kMostHelpers || code.text(callee.descriptor).ends_with(")V") ? std::nullopt : code.of_own(callee);
    if (!helper) continue;
    if (std::ranges::any_of(helper->callees(), is_sought)) return true;
    ++helpers;
  }
  return false;
}

}  // namespace whylag::runtimes::hotspot
