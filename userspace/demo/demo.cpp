#include "demo/demo.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "demo/processes.h"

namespace whylag::demo {
namespace {

using namespace std::chrono_literals;

constexpr int kRates = 20'000;
constexpr auto kStartTimeout = 15s;

// Synced, because a dirty page cannot be dropped from the cache.
bool write_rates(const std::string& path) {
  std::string text = "[";
  for (int i = 0; i < kRates; ++i)
    text += fmt::format(R"({{"pair": "C{:05}/EUR", "rate": {}.{:04}}},)", i, i % 7, i % 9973);
  text.back() = ']';
  const Descriptor file{open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  return write_all(file.get(), text) && fsync(file.get()) == 0;
}

}  // namespace

Result<std::unique_ptr<Demo>> Demo::start() {
  std::unique_ptr<Demo> demo{new Demo};
  // /tmp is often in memory.
  std::string directory = access("/var/tmp", F_OK) == 0 ? "/var/tmp/whylag-XXXXXX" : "whylag-XXXXXX";
  if (mkdtemp(directory.data()) != nullptr) demo->directory_ = directory;
  const std::string rates_file = directory + "/rates.json";
  if (demo->directory_.empty() || !write_rates(rates_file)) {
    return fail("cannot write the demo's file under /var/tmp: " + describe_errno(errno) + ". Make it writable.");
  }

  auto servers = Child::start("demo-servers", run_servers);
  if (!servers) return fail(servers.error());
  demo->servers_ = std::move(*servers);
  Addresses addresses;
  std::istringstream{demo->servers_->channel().receive(kStartTimeout).value_or("")} >> addresses.broker >>
      addresses.pricing_port;
  if (addresses.pricing_port == 0)
    return fail("the demo's broker did not start. Check that the loopback interface is up.");

  auto consumer =
      Child::start("demo-consumer", [&](const Channel& parent) { run_consumer(parent, addresses, rates_file); });
  if (!consumer) return fail(consumer.error());
  demo->consumer_ = std::move(*consumer);
  if (!demo->consumer_->channel().receive(kStartTimeout)) {
    return fail(
        "the demo's consumer got no record from its broker. Check that nothing filters the loopback interface.");
  }
  return demo;
}

Demo::~Demo() {
  consumer_.reset();
  std::error_code ignored;
  if (!directory_.empty()) std::filesystem::remove_all(directory_, ignored);
}

}  // namespace whylag::demo
