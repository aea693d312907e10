#include "runtimes/hotspot/scopes.h"

#include "runtimes/hotspot/compressed_stream.h"

namespace whylag::runtimes::hotspot {
namespace {

constexpr std::uint64_t kMostDescriptions = 1 << 20;

// A method's PcDescs, which are in the order of their addresses.
class Descriptions {
 public:
  Descriptions(const Memory& memory, const Layout& layout, const Blob& blob)
      : memory_(memory),
        layout_(layout),
        blob_(blob),
        count_(blob.kind == Blob::Kind::java_method
                   ? std::min((blob.pcs_end - blob.pcs) / layout.pc_desc.size_of, kMostDescriptions)
                   : 0) {}

  [[nodiscard]] std::uint64_t first_from(Address pc) const {
    std::uint64_t low = 0;
    for (std::uint64_t high = count_; low < high;) {
      const std::uint64_t middle = (low + high) / 2;
      if (address_of(middle) < pc) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  [[nodiscard]] Address address_of(std::uint64_t index) const { return blob_.code + field(index, layout_.pc_desc.pc); }

  // Each scope begins with the offset of its caller's, the number of its method, and its bytecode index plus one.
  [[nodiscard]] std::vector<Scope> scopes_of(std::uint64_t index) const {
    std::vector<Scope> scopes;
    for (auto offset = static_cast<std::uint32_t>(field(index, layout_.pc_desc.scope)); offset != 0;) {
      const auto bytes = memory_.bytes_at(blob_.scopes + offset, 3 * CompressedStream::kLongestNumber);
      CompressedStream stream{bytes, layout_.streams_avoid_zero};
      offset = stream.number();
      const std::uint32_t method = stream.number();
      const std::uint32_t bytecode = std::max(stream.number(), 1U) - 1;
      if (stream.has_failed() || method == 0 || !std::in_range<std::uint16_t>(bytecode) ||
          scopes.size() == WL_STACK_FRAMES)
        return {};
      scopes.push_back({memory_.at(blob_.metadata + (method - 1) * kWordBytes), static_cast<std::uint16_t>(bytecode)});
    }
    std::ranges::reverse(scopes);
    return !scopes.empty() && scopes.front().method == blob_.method ? scopes : std::vector<Scope>{};
  }

 private:
  [[nodiscard]] std::int32_t field(std::uint64_t index, std::uint64_t offset) const {
    return index < count_ ? memory_.at<std::int32_t>(blob_.pcs + index * layout_.pc_desc.size_of + offset) : 0;
  }

  const Memory& memory_;
  const Layout& layout_;
  const Blob& blob_;
  std::uint64_t count_;
};

}  // namespace

std::vector<Scope> scopes_at(const Memory& memory, const Layout& layout, const Blob& blob, Address pc) {
  if (blob.kind == Blob::Kind::native_method) return {{blob.method}};
  const Descriptions descriptions{memory, layout, blob};
  const std::uint64_t index = descriptions.first_from(pc);
  return descriptions.address_of(index) == pc ? descriptions.scopes_of(index) : std::vector<Scope>{};
}

std::vector<Scope> scopes_around(const Memory& memory, const Layout& layout, const Blob& blob, Address pc) {
  const Descriptions descriptions{memory, layout, blob};
  const std::uint64_t index = descriptions.first_from(pc);
  const std::vector<Scope> after = descriptions.scopes_of(index);
  const std::vector<Scope> before = descriptions.address_of(index) == pc ? after : descriptions.scopes_of(index - 1);
  if (before.empty() || after.empty()) return {{blob.method}};
  auto [shared_end, other] = std::ranges::mismatch(before, after);
  if (shared_end != before.end() && other != after.end() && shared_end->method == other->method) ++shared_end;
  return {before.begin(), shared_end};
}

}  // namespace whylag::runtimes::hotspot
