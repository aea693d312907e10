#pragma once

#include <map>

#include "runtimes/native/calls.h"
#include "runtimes/native/code_file.h"
#include "runtimes/native/source_lines.h"

namespace whylag::runtimes::native {

// What is known of an address that a call returns to, or at which a thread has entered the kernel.
struct Site {
  std::optional<CodeFile::Rule> rule;
  std::optional<std::uint64_t> depth_under_frame_pointer;
  CallKind call = CallKind::none;
  std::vector<std::uint8_t> code_before;
  std::vector<Frame> frames;  // innermost first, and more than one where functions were inlined
};

struct Callees {
  std::map<Address, std::string> direct;  // with their symbols, or none
  std::set<std::uint64_t> virtual_offsets;
};

// The machine code that a process has mapped from files.
class CodeMap {
 public:
  CodeMap(Pid pid, const Memory& memory, OpenFile open_file) : pid_(pid), memory_(memory), open_file_(open_file) {}

  // Nothing unless a file's code is there.
  std::optional<Site> site_at(Address address);
  // What the function at this address calls.
  Callees callees_of(Address function);
  // Where a virtual function is in its class's table, if this library exports both. The names are mangled.
  std::optional<std::uint64_t> offset_of_virtual(std::string_view library, const std::string& type,
                                                 std::string_view method);

  void forget_lines() { lines_.reset(); }
  void shed();

 private:
  struct Place {
    const Mapping* mapping;
    CodeFile* file;
    std::uint64_t address;  // in the file
  };

  std::optional<Place> place_of(Address address);
  std::string symbol_at(Address address);
  std::optional<Site> read_site(Address address);
  std::vector<Frame> frames_at(const Place& place, Address function);
  [[nodiscard]] bool is_still_there(Address address, const Site& site) const;

  Pid pid_;
  const Memory& memory_;
  OpenFile open_file_;
  std::vector<Mapping> mappings_;
  Instant next_mapping_;
  std::map<std::string, CodeFile> files_;  // by device and inode
  std::map<Address, Site> sites_;
  std::optional<SourceLines> lines_;
  std::string file_of_lines_;
};

}  // namespace whylag::runtimes::native
