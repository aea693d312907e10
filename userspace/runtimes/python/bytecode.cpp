#include "runtimes/python/bytecode.h"

#include "runtimes/python/lines.h"

namespace whylag::runtimes::python {
namespace {

// A letter for each opcode that matters here, with its specialised forms. For any other, a digit says how many units
// of cache follow it.
enum Opcode : char {
  kAttribute = 'A',
  kMethod = 'M',
  kGlobal = 'G',
  kVariableByName = 'N',
  kLocal = 'L',
  kPairOfLocals = 'P',
  kCell = 'C',
  kExtension = 'E',
  kJumpBack = 'B',
  kJumpTo = 'J',
  kUnknownOpcode = '.'
};

struct Opcodes {
  std::string_view kinds;
  // Units of cache.
  unsigned after_attribute;
  unsigned after_global;
  unsigned after_jump_back;
};

constexpr ByVersion<Opcodes> kOpcodes{{
    // 3.9
    {".000000..0000..000.00.00000000..................00000.0000.00000"
     "0000000000000000..000000.0000000000.0N0000A0000JJJJJG00..J0.L00."
     "..0000.0C00..000E0000.....0000..M00000",
     0, 0, 0},
    // 3.10
    {".000000..0000..000.00.0000000000000..............0000.0000.00000"
     "0000000000000000..000000.000000000000N0000A0000JJJJJG000.J0.L00."
     ".00000.0C00..000E0000...0.0000..M00000",
     0, 0, 0},
    // 3.11
    {".001111110000110144444444422220000E000BAAAAA0LLGG000000GMMMM10MM"
     "1111000011001111110000000000100400000N0000A200000100G0000110L001"
     "000000000L00B101E000000004400044M000001011140BBBB1111",
     4, 5, 0},
    // 3.12
    {".0000011101001101.1111133100330000300033333333333000000031111011"
     "111100A0AA00AAAAAAA000L0L000110400000N0000A1000GG400G0000011L00L"
     "000000000L00B100E000400004000001110000111..300000",
     9, 4, 0},
    // 3.13
    {".0010100000000000.0000000000000000000001300001000000030000110000"
     "000000.E10000B0000A0LL0LP00GN100011110001000400P0000010........."
     ".....................011111111111133333333333333333333111111111A"
     "AAAAAAAAAAAGG110144411333333111",
     9, 4, 1},
    // 3.14
    {".0050000000000000.0000000000000000000013000050000000300311000000"
     "00000E10000B0000A00LL0LPLP00GN0010001111001000400P0000010......."
     "05555555555555533333333333333333333333111111111BBAAAAAAAAAAAAA00"
     "GG110144411333333111",
     9, 4, 1},
}};
constexpr unsigned kCachesAfterMethod = 10;  // in 3.11
constexpr std::uint64_t kUnit = 2;
constexpr std::uint64_t kLongestCode = 1 << 16;

// In a code object. Before 3.11 its instructions are apart, and so are the names of its locals, cells and free
// variables.
constexpr std::uint64_t kOldInstructions = 48;
constexpr std::uint64_t kOldNames = 64;
constexpr std::uint64_t kOldLocals = 72;
constexpr std::uint64_t kOldFreeVariables = 80;
constexpr std::uint64_t kOldCells = 88;
constexpr std::uint64_t kNames = 32;
constexpr std::uint64_t kLocals = 96;

class Decoder {
 public:
  Decoder(Objects& objects, Address code) : objects_(objects), minor_(objects.layout().minor) {
    const Memory& memory = objects.memory();
    const auto tuple_at = [&](std::uint64_t offset) { return objects.elements_of_tuple(memory.at(code + offset)); };
    const auto content_of = [&](Address bytes) {
      return memory.bytes_at(bytes + kBytesContent, std::min(memory.at(bytes + kObjectsLength), kLongestCode));
    };
    names_ = tuple_at(minor_ < 11 ? kOldNames : kNames);
    locals_ = tuple_at(minor_ < 11 ? kOldLocals : kLocals);
    if (minor_ < 11) {
      cells_ = tuple_at(kOldCells);
      std::ranges::copy(tuple_at(kOldFreeVariables), std::back_inserter(cells_));
      units_ = content_of(memory.at(code + kOldInstructions));
    } else {
      units_ = memory.bytes_at(code + objects.layout().instructions,
                               std::min(memory.at(code + kObjectsLength), kLongestCode / kUnit) * kUnit);
    }
    first_line_ = memory.at<std::uint32_t>(code + objects.layout().first_line);
    lines_ = content_of(memory.at(code + objects.layout().line_table));
  }

  std::optional<Bytecode> decode() {
    const Opcodes& opcodes = objects_.layout().pick(kOpcodes);
    std::uint32_t extension = 0;
    for (std::uint64_t place = 0; place + kUnit <= units_.size();) {
      const char kind = units_[place] < opcodes.kinds.size() ? opcodes.kinds[units_[place]] : char{kUnknownOpcode};
      if (kind == kUnknownOpcode) return std::nullopt;
      const std::uint32_t argument = extension << 8U | units_[place + 1];
      extension = kind == kExtension ? argument : 0;
      const std::uint64_t next = place + kUnit * (1 + caches_after(kind, opcodes));
      if (kind != kExtension) loaded_ = take(kind, argument, {place, next});
      place = next;
    }
    return std::move(decoded_);
  }

 private:
  [[nodiscard]] unsigned caches_after(char kind, const Opcodes& opcodes) const {
    switch (kind) {
      case kAttribute: return opcodes.after_attribute;
      case kMethod: return minor_ == 11 ? kCachesAfterMethod : 0;
      case kGlobal: return opcodes.after_global;
      case kJumpBack: return opcodes.after_jump_back;
      default: return kind <= '9' ? kind - '0' : 0;
    }
  }

  // Returns the name of what the instruction has loaded.
  Address take(char kind, std::uint32_t argument, Bytecode::Loop instruction) {
    const auto pick = [](const std::vector<Address>& names, std::size_t index) {
      return index < names.size() ? names[index] : 0;
    };
    const auto refer = [&](bool has_flag, bool is_attribute) {
      const Address name = pick(names_, has_flag ? argument / 2 : argument);
      note(instruction.begin, name, is_attribute, kind == kMethod || (has_flag && argument % 2 == 1));
      return name;
    };
    switch (kind) {
      case kAttribute: return refer(minor_ >= 12, true);
      case kMethod: return refer(false, true);
      case kGlobal: return refer(minor_ >= 11, false);
      case kVariableByName: return refer(false, false);
      case kLocal: return pick(locals_, argument);
      case kPairOfLocals: return pick(locals_, argument % 16);
      case kCell: return pick(cells_, argument);
      case kJumpBack: note_jump({instruction.end - kUnit * argument, instruction.begin}); return 0;
      case kJumpTo: note_jump({minor_ == 9 ? argument : kUnit * argument, instruction.begin}); return 0;
      default: return 0;
    }
  }

  void note(std::uint64_t place, Address name, bool is_attribute, bool is_called) {
    if (decoded_.references.size() >= kMostReferences) return;
    const auto offset = line_offset_at(minor_, lines_, place);
    decoded_.references.push_back({place, offset ? static_cast<std::uint32_t>(first_line_ + *offset) : 0, text_of(name),
                                   is_attribute, is_attribute ? text_of(loaded_) : "", is_called});
  }

  void note_jump(Bytecode::Loop loop) {
    if (loop.begin > loop.end) return;
    for (auto& loops = decoded_.loops; !loops.empty() && loops.back().end >= loop.begin; loops.pop_back())
      loop.begin = std::min(loop.begin, loops.back().begin);
    decoded_.loops.push_back(loop);
  }

  std::string text_of(Address name) {
    const auto [known, is_new] = texts_.try_emplace(name);
    if (is_new && name != 0) known->second = objects_.text_of(name);
    return known->second;
  }

  static constexpr std::size_t kMostReferences = 1024;

  Objects& objects_;
  int minor_;
  std::vector<Address> names_;
  std::vector<Address> locals_;
  std::vector<Address> cells_;
  std::vector<std::uint8_t> units_;
  std::vector<std::uint8_t> lines_;
  std::uint32_t first_line_ = 0;
  std::map<Address, std::string> texts_;
  Address loaded_ = 0;
  Bytecode decoded_;
};

}  // namespace

std::optional<Bytecode::Loop> Bytecode::loop_around(std::uint64_t place) const {
  const auto found = std::ranges::find_if(loops, [place](const Loop& loop) { return loop.holds(place); });
  return found == loops.end() ? std::nullopt : std::optional{*found};
}

std::optional<Bytecode> bytecode_of(Objects& objects, Address code) {
  if (objects.memory().at(code + kObjectsType) != objects.layout().code_type) return std::nullopt;
  return Decoder{objects, code}.decode();
}

Address code_of_function(Objects& objects, Address function) {
  const std::uint64_t code = objects.layout().minor == 9 ? 16 : 48;
  return objects.is_a(function, "function") ? objects.memory().at(function + code) : 0;
}

}  // namespace whylag::runtimes::python
