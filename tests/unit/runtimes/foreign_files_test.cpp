// What is read from a watched process's files.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "runtimes/go/functions.h"
#include "runtimes/hotspot/counters.h"
#include "runtimes/native/symbols.h"
#include "support/wire_writer.h"

namespace whylag::test {
namespace {

using testing::ElementsAre;

TEST(GoFunctions, AByteThatLooksLikeAReturnInsideAnInstructionIsNone) {
  const Buffer code{0xb8, 0xc3, 0xc3, 0x00, 0x00, 0xc3, 0x48, 0x89, 0xc3, 0xc3};
  EXPECT_THAT(runtimes::find_ways_out(code, runtimes::Machine::x86_64).value().returns, ElementsAre(5, 9));
  EXPECT_FALSE(runtimes::find_ways_out(Bytes{code}.first(3), runtimes::Machine::x86_64));
}

TEST(GoFunctions, OnArm64AReturnIsAWholeWord) {
  const Buffer code{0x1f, 0x20, 0xc0, 0x03, 0x5f, 0xd6, 0x03, 0xd5, 0xc0, 0x03, 0x5f, 0xd6};
  EXPECT_THAT(runtimes::find_ways_out(code, runtimes::Machine::arm64).value().returns, ElementsAre(8));
}

TEST(Breakpoints, AnEntryMovesToAnEmulatedInstructionWhileTheArgumentsStand) {
  const auto entry = [](const Buffer& code, runtimes::Convention convention) {
    return runtimes::cheapest_entry(code, runtimes::Machine::x86_64, convention);
  };
  const Buffer loads_rax_then_branches{0x48, 0x8b, 0x07, 0x48, 0x85, 0xc0, 0x74, 0x14};
  EXPECT_EQ(entry(loads_rax_then_branches, runtimes::Convention::c), 6);
  EXPECT_EQ(entry(loads_rax_then_branches, runtimes::Convention::go), 0);
  const Buffer checks_go_stack{0x4c, 0x8d, 0x64, 0x24, 0xf0, 0x4d, 0x3b, 0x66, 0x10, 0x76, 0x30};
  EXPECT_EQ(entry(checks_go_stack, runtimes::Convention::go), 9);
  const Buffer lands_then_pushes{0xf3, 0x0f, 0x1e, 0xfa, 0x41, 0x57};
  EXPECT_EQ(entry(lands_then_pushes, runtimes::Convention::c), 4);
  const Buffer loads_rdi_then_jumps{0x48, 0x8b, 0x3f, 0xeb, 0x10};
  EXPECT_EQ(entry(loads_rdi_then_jumps, runtimes::Convention::c), 0);
  const Buffer lowers_stack_then_pushes{0x48, 0x83, 0xec, 0x08, 0x53};
  EXPECT_EQ(entry(lowers_stack_then_pushes, runtimes::Convention::c), 0);
}

TEST(Breakpoints, ReturnsAndIndirectJumpsAreStepped) {
  EXPECT_TRUE(runtimes::is_stepped(Buffer{0xc3}, runtimes::Machine::x86_64));
  EXPECT_TRUE(runtimes::is_stepped(Buffer{0xff, 0x25, 0, 0, 0, 0}, runtimes::Machine::x86_64));
  EXPECT_FALSE(runtimes::is_stepped(Buffer{0xe8, 0, 0, 0, 0}, runtimes::Machine::x86_64));
}

TEST(WaysOut, OnlyJumpsThatLeaveTheFunctionCount) {
  const Buffer x86{0x74, 0x02, 0xeb, 0xf0, 0xe9, 0x00, 0x01, 0x00, 0x00, 0xff, 0xe0};
  EXPECT_THAT(runtimes::find_ways_out(x86, runtimes::Machine::x86_64).value().jumps, ElementsAre(-12, 265));
  EXPECT_FALSE(runtimes::find_ways_out(x86, runtimes::Machine::x86_64).value().jumps_to_another_file);
  EXPECT_TRUE(
      runtimes::find_ways_out(Buffer{0xff, 0x25, 0, 0, 0, 0}, runtimes::Machine::x86_64).value().jumps_to_another_file);
  const Buffer arm64{0x01, 0x00, 0x00, 0x14, 0xfd, 0xff, 0xff, 0x17};
  EXPECT_THAT(runtimes::find_ways_out(arm64, runtimes::Machine::arm64).value().jumps, ElementsAre(-8));
}

TEST(GoFunctions, OtherFilesHaveNone) {
  for (const char* path : {"/proc/self/exe", "/dev/null", "/no/such/file"}) {
    EXPECT_FALSE(runtimes::find_go_functions(runtimes::ElfFile{Descriptor{open(path, O_RDONLY | O_CLOEXEC)}}, {}))
        << path;
  }
}

TEST(PerfMaps, AsNodeAndTheJvmWriteThem) {
  runtimes::SymbolTable table;
  const std::string whole =
      "1000 20 JS:*decode /app/a.js:3\nnoise\n0x0000000000002000 0x0000000000000010 void Plain.main()\n";
  EXPECT_EQ(table.add_perf_map(whole + "3000 10 half a li"), whole.size());
  EXPECT_EQ(*table.find(0x101f), "JS:*decode /app/a.js:3");
  EXPECT_EQ(*table.find(0x2000), "void Plain.main()");
  for (const std::uint64_t address : {0xfff, 0x1020, 0x3000}) EXPECT_EQ(table.find(address), std::nullopt);
}

RC_GTEST_PROP(JvmCounters, RandomEntriesNeverAllowAnAttach, (const Buffer& entries)) {
  Buffer file{0xca, 0xfe, 0xc0, 0xc0};
  file.resize(24);
  file.insert(file.end(), {32, 0, 0, 0, 0xff, 0xff, 0xff, 0xff});
  file.insert(file.end(), entries.begin(), entries.end());
  RC_ASSERT(!runtimes::read_jvm_counters(file).value().allows_attach);
  RC_ASSERT(!runtimes::read_jvm_counters(Bytes{file}.subspan(1)));
}

}  // namespace
}  // namespace whylag::test
