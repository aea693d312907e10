#include "fleet/asking.h"

#include <fmt/format.h>
#include <malloc.h>
#include <sys/resource.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "files/words.h"
#include "fleet/json_field.h"
#include "fleet/kubectl.h"
#include "fleet/replies.h"
#include "whylag/units.h"

namespace whylag::fleet {
namespace {

constexpr std::string_view kRoute = "/api/v1/report";
// httplib can use only the first 1,024 descriptors, and each kubectl is a process of some 20 MiB.
constexpr std::size_t kUrlsAtOnce = 900;
constexpr std::size_t kPodsAtOnce = 64;
constexpr std::size_t kMostPods = 10'000;
constexpr std::size_t kMostKeptBytes = 512 << 20;
constexpr int kMostReusedBytes = 32 << 20;
constexpr std::size_t kLongestRefusal = 200;

std::size_t size_of(const Node& node) {
  std::size_t size = 0;
  for (const Member& member : node.members) {
    size += sizeof(member) + member.json_size + member.verdict.summary.size() + member.verdict.advice.size() +
            member.partitions.size() * sizeof(PartitionLag) + member.rebalances.size() * sizeof(MemberRebalance) +
            member.peers.size() * sizeof(MemberPeer);
  }
  return size;
}

class Asking {
 public:
  explicit Asking(const Question& question) : question_(question) {}

  [[nodiscard]] Instant deadline() const { return std::chrono::steady_clock::now() + question_.timeout; }

  Node ask(const std::string& name, const http::Url& url, Instant until) {
    http::Download download{url, {}, question_.token, question_.trusted, until};
    download.parameters.emplace(
        "since", fmt::format("{}ms", std::chrono::ceil<std::chrono::milliseconds>(question_.since).count()));
    if (question_.group) download.parameters.emplace("group", *question_.group);
    auto response = http::get(download);
    if (!response) return failed(name, response.error(), until);
    if (response->status != 200)
      return {name, fmt::format("it answers with status {}: {}", response->status,
                                trimmed(std::string_view{response->body}.substr(0, kLongestRefusal)))};
    const std::scoped_lock one_at_a_time{reading_};
    Node node = read_reply(name, std::move(response->body), question_.group, question_.keeps_json);
    const std::size_t size = size_of(node);
    if (kept_ + size > kMostKeptBytes)
      return {name, "the answers are larger than 512 MiB in all. Ask for one --group, or a shorter --since."};
    kept_ += size;
    return node;
  }

  [[nodiscard]] Node failed(const std::string& name, const Error& error, Instant until) const {
    if (std::chrono::steady_clock::now() < until) return {name, error.message};
    return {name, fmt::format("it did not answer within the --timeout of {}.", show(question_.timeout))};
  }

 private:
  const Question& question_;
  std::mutex reading_;
  std::size_t kept_ = 0;
};

template <typename Ask>
std::vector<Node> side_by_side(std::size_t count, std::size_t most_at_once, Ask ask) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  // Each thread's own arena would keep the memory of the replies that it has read.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe)
  // Otherwise each reply's buffers are fresh pages, which the kernel must clear.
  mallopt(M_MMAP_THRESHOLD, kMostReusedBytes);      // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 2 * kMostReusedBytes);  // NOLINT(concurrency-mt-unsafe)
  std::vector<Node> nodes(count);
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads(std::min(count, most_at_once));
  for (std::jthread& thread : threads) {
    thread = std::jthread{[&] {
      for (std::size_t place = next++; place < count; place = next++) nodes[place] = ask(place);
    }};
  }
  threads.clear();
  return nodes;
}

struct Pod {
  std::string node;
  std::string name_space;
  std::string name;
  std::string fault;
};

std::vector<std::string> with_login(const Cluster& cluster, std::vector<std::string> arguments) {
  if (cluster.kubeconfig) arguments.push_back("--kubeconfig=" + *cluster.kubeconfig);
  if (cluster.context) arguments.push_back("--context=" + *cluster.context);
  return arguments;
}

// One for each node. During an update a node may have two.
Result<std::vector<Pod>> list_pods(const Cluster& cluster, Instant deadline) {
  const std::string selector = cluster.selector.value_or("app.kubernetes.io/name=whylag");
  const auto listed =
      Kubectl{with_login(cluster, {"get", "pods", "--selector=" + selector, "--output=json",
                                   cluster.name_space ? "--namespace=" + *cluster.name_space : "--all-namespaces"})}
          .read_all(deadline);
  if (!listed) {
    const bool is_too_wide = !cluster.name_space && listed.error().message.find("orbidden") != std::string::npos;
    return fail("cannot list whylag's pods. " + listed.error().message +
                (is_too_wide ? ". Name their namespace with --namespace." : ""));
  }
  simdjson::dom::parser parser;
  std::map<std::string, Pod> by_node;
  for (const JsonField& item : JsonField{parser.parse(*listed)}["items"].list(kMostPods)) {
    Pod pod{item["spec"]["nodeName"].text(), item["metadata"]["namespace"].text(), item["metadata"]["name"].text()};
    if (pod.node.empty()) pod.node = pod.name;
    const std::string phase =
        item["metadata"]["deletionTimestamp"].text().empty() ? item["status"]["phase"].text() : "Terminating";
    if (phase != "Running") pod.fault = fmt::format("its pod {}/{} is {}.", pod.name_space, pod.name, phase);
    if (!by_node.contains(pod.node) || pod.fault.empty()) by_node[pod.node] = pod;
  }
  if (by_node.empty())
    return fail(fmt::format(
        "no pod has the label {}. Install the DaemonSet, or find it with --context, --namespace or --selector.",
        selector));
  std::vector<Pod> pods;
  pods.reserve(by_node.size());
  for (auto& [node, pod] : by_node) pods.push_back(std::move(pod));
  return pods;
}

Node ask_pod(const Pod& pod, const Cluster& cluster, Asking& asking) {
  constexpr std::string_view kAnnouncement = "Forwarding from ";
  if (!pod.fault.empty()) return {pod.node, pod.fault};
  const Instant deadline = asking.deadline();
  Kubectl forwarding{with_login(cluster, {"port-forward", "--namespace=" + pod.name_space, "--address=127.0.0.1",
                                          "pod/" + pod.name, fmt::format(":{}", cluster.port)})};
  const auto line = forwarding.read_line(deadline);
  if (!line) return asking.failed(pod.node, line.error(), deadline);
  const std::string rest = line->substr(line->starts_with(kAnnouncement) ? kAnnouncement.size() : 0);
  const auto address = http::parse_address(rest.substr(0, rest.find(' ')));
  if (!address) return {pod.node, "kubectl forwarded no port: " + line->substr(0, kLongestRefusal)};
  Node node = asking.ask(pod.node, {"http://" + show(*address), std::string{kRoute}}, deadline);
  if (!node.error.empty() && !forwarding.complaint().empty()) node.error += " " + forwarding.complaint();
  return node;
}

}  // namespace

Result<http::Url> parse_node(const std::string& text) {
  const bool has_scheme = text.find("://") != std::string::npos;
  const bool has_port = has_scheme || (text.find(':') != std::string::npos && !text.ends_with(']'));
  auto url = http::parse_url((has_scheme ? "" : "http://") + text + (has_port ? "" : ":9738"));
  if (!url) return fail("a node is not a daemon's address. Write http://HOST:9738, with no user or query.");
  if (!url->path.ends_with(kRoute)) url->path += kRoute;
  return *url;
}

std::vector<Node> ask(const std::vector<std::pair<std::string, http::Url>>& daemons, const Question& question) {
  Asking asking{question};
  return side_by_side(daemons.size(), kUrlsAtOnce, [&](std::size_t place) {
    return asking.ask(daemons[place].first, daemons[place].second, asking.deadline());
  });
}

Result<std::vector<Node>> ask(const Cluster& cluster, const Question& question) {
  Asking asking{question};
  return list_pods(cluster, asking.deadline()).map([&](const std::vector<Pod>& pods) {
    return side_by_side(pods.size(), kPodsAtOnce,
                        [&](std::size_t place) { return ask_pod(pods[place], cluster, asking); });
  });
}

}  // namespace whylag::fleet
