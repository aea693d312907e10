#include "runtimes/frames.h"

#include <gtest/gtest.h>

namespace whylag::runtimes {
namespace {

std::optional<Code> code_in(std::vector<Frame> frames) { return join({}, {std::move(frames)}).code; }

TEST(OwnCode, InJavaItIsPastTheJdkTheDriverAndGeneratedClasses) {
  EXPECT_EQ(code_in({{"sun.nio.ch", "Net.poll", "Net.java", 9},
                     {"org.postgresql.core", "PGStream.receive", "PGStream.java", 4},
                     {"sunrise.shop", "Accounts$$SpringCGLIB$$0.debit", "<generated>", 0},
                     {"sunrise.shop", "Billing.bill", "Billing.java", 88},
                     {"sunrise.shop", "Billing.main", "Billing.java", 12}}),
            (Code{"Billing.bill", "Billing.java", 88}));
}

TEST(OwnCode, InPythonItIsPastWhatIsInstalled) {
  const Frame socket{"/usr/lib/python3.11/", "SocketIO.readinto", "socket.py", 706};
  const Frame requests{"/app/.venv/lib/python3.11/site-packages/requests/", "get", "api.py", 73};
  const Frame frozen{"", "_run_code", "<frozen runpy>", 88};
  EXPECT_EQ(code_in({socket, requests, {"/app/", "bill", "billing.py", 7}, frozen}), (Code{"bill", "billing.py", 7}));
  EXPECT_EQ(code_in({socket, requests, frozen}), std::nullopt);
}

}  // namespace
}  // namespace whylag::runtimes
