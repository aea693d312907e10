// What is read of a JVM whose memory has changed, or is not what it should be.
#include <gmock/gmock.h>

#include "support/model_jvm.h"

namespace whylag::test {
namespace {

class ModelledHotSpot : public testing::Test {
 protected:
  using Names = std::vector<std::string>;
  static constexpr wl_frame_registers kInNativeCode{0x1000, ModelJvm::kStack, 0};

  wl_stack_links sample(const wl_frame_registers& registers = kInNativeCode) {
    return links_of(jvm.memory(), reader->guide(), registers);
  }

  Names names_in(const wl_stack_links& links, Names native = {}) {
    Stack stack = join({std::move(native)}, reader->read(std::chrono::steady_clock::now(), links));
    if (stack.is_cut_short) stack.frames.emplace_back("...");
    return stack.frames;
  }

  ModelJvm jvm;
  std::unique_ptr<runtimes::FrameReader> reader = jvm.reader();
};

TEST_F(ModelledHotSpot, EveryFrameButTheFirstHasItsLine) {
  EXPECT_EQ(names_in(sample(), {"read"}), (Names{"read", "Ledger.debit (Ledger.java:5)", "Ledger.post (Ledger.java:4)",
                                                 "Ledger.run (Ledger.java:2)"}));
  EXPECT_EQ(names_in(sample(), {"[libc.so.6]"}).front(), "Ledger.debit");
}

TEST_F(ModelledHotSpot, ACallerIsFoundWhileAFrameIsBuiltAndWhileItIsFreed) {
  constexpr runtimes::Address kEntry = ModelJvm::kCompiled + 0x40;
  constexpr runtimes::Address kReturn = ModelJvm::kCallSite + 9;
  constexpr runtimes::Address kTop = ModelJvm::kReturnToRun;
  for (const auto& [pc, sp] : {std::pair{kEntry, kTop},
                               {kEntry + 1, kTop - 8},
                               {kEntry + 5, ModelJvm::kSp},
                               {kReturn - 5, ModelJvm::kSp},
                               {kReturn - 1, kTop - 8},
                               {kReturn, kTop}}) {
    EXPECT_EQ(names_in(sample({pc, sp, ModelJvm::kRunFp})), (Names{"Ledger.post", "Ledger.run (Ledger.java:2)"}))
        << pc - kEntry;
  }
}

TEST_F(ModelledHotSpot, NoLocalLeavesTheKernel) {
  constexpr std::uint64_t kSecret = 0x5ec2e7;
  jvm.put(ModelJvm::kSp, {kSecret, kSecret});
  jvm.put(ModelJvm::kRunFp - 0x38, {kSecret, kSecret, kSecret, kSecret});
  const wl_stack_links links = sample({ModelJvm::kCallSite, ModelJvm::kSp, kSecret});
  EXPECT_EQ(names_in(links).size(), 3);
  EXPECT_EQ(memmem(&links, sizeof(links), &kSecret, 3), nullptr);
}

TEST_F(ModelledHotSpot, AReturnAddressThatIsNoCallLeavesOnlyWhatIsRunning) {
  jvm.put(ModelJvm::kRunFp + 8, {ModelJvm::kCallSite + 1});
  EXPECT_EQ(names_in(sample()), Names{"..."});
  EXPECT_EQ(names_in(sample({ModelJvm::kCallSite + 4, ModelJvm::kSp, 0})), (Names{"Ledger.post", "..."}));
}

TEST_F(ModelledHotSpot, CodeThatWasFreedIsNotNamedFromWhatWasReadBefore) {
  const wl_stack_links links = sample();
  ASSERT_EQ(names_in(links).size(), 3);
  jvm.put(ModelJvm::kCode, {0});
  EXPECT_EQ(names_in(links), Names{"..."});
}

TEST_F(ModelledHotSpot, AClassInThePlaceOfAnotherHasItsOwnName) {
  ASSERT_EQ(names_in(sample()).back(), "Ledger.run (Ledger.java:2)");
  jvm.put(ModelJvm::kClass, {ModelJvm::symbol(2)});
  EXPECT_EQ(names_in(sample()).back(), "post.run (Ledger.java:2)");
}

TEST_F(ModelledHotSpot, AScopeThatIsItsOwnCallerGivesNoFrames) {
  jvm.put_bytes(ModelJvm::kScopes + 1, "\1");
  EXPECT_EQ(names_in(sample()), Names{"..."});
}

TEST_F(ModelledHotSpot, AnUnknownVersionOrAMissingFieldGivesNoReader) {
  jvm.put(ModelJvm::kVersion, {26});
  EXPECT_EQ(jvm.reader(), nullptr);
  jvm.put(ModelJvm::kVersion, {17});
  ASSERT_NE(jvm.reader(), nullptr);
  jvm.structs.erase("nmethod::_orig_pc_offset");
  EXPECT_EQ(jvm.reader(), nullptr);
}

}  // namespace
}  // namespace whylag::test
