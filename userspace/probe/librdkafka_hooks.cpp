#include "probe/librdkafka_hooks.h"

#include <algorithm>
#include <array>

#include "probe/elf_symbols.h"
#include "probe/procfs.h"
#include "whylag/kernel_events.h"

namespace whylag::probe {
namespace {

constexpr std::size_t kMostCallbacks = 8;

enum class When : std::uint8_t { entry, exit, both, late };

struct Hook {
  std::string_view function;
  wl_hook kind;
  When when;
};

constexpr std::array kHooks{
    Hook{"rd_kafka_consumer_poll", WL_HOOK_CONSUMER_POLL, When::both},
    Hook{"rd_kafka_consume_queue", WL_HOOK_QUEUE_CONSUME, When::both},
    Hook{"rd_kafka_consume_batch_queue", WL_HOOK_QUEUE_BATCH, When::both},
    Hook{"rd_kafka_consume_callback_queue", WL_HOOK_QUEUE_CALLBACK, When::both},
    Hook{"rd_kafka_queue_poll", WL_HOOK_QUEUE_POLL, When::both},
    Hook{"rd_kafka_consume", WL_HOOK_TOPIC_CONSUME, When::both},
    Hook{"rd_kafka_consume_batch", WL_HOOK_TOPIC_BATCH, When::both},
    Hook{"rd_kafka_consume_callback", WL_HOOK_TOPIC_CALLBACK, When::both},
    Hook{"rd_kafka_event_message_next", WL_HOOK_EVENT_MESSAGE, When::exit},
    Hook{"rd_kafka_message_destroy", WL_HOOK_MESSAGE_DESTROY, When::late},
    Hook{"rd_kafka_assign", WL_HOOK_ASSIGN, When::entry},
    Hook{"rd_kafka_consumer_close", WL_HOOK_CLOSE, When::entry},
    Hook{"rd_kafka_consumer_close_queue", WL_HOOK_CLOSE, When::entry},
    Hook{"rd_kafka_destroy", WL_HOOK_CLOSE, When::entry},
};

bool is_named_librdkafka(const Mapping& mapping) {
  return mapping.path.find("librdkafka", mapping.path.rfind('/') + 1) != std::string::npos;
}

}  // namespace

Result<> LibrdkafkaHooks::attach() {
  if (auto allowed = programs_->allows_hooks(pid_, true); !allowed) return allowed;

  // A file of any name may have librdkafka linked in, but reading every library's symbols is slow.
  auto mappings = executable_mappings(pid_);
  std::ranges::stable_partition(mappings, is_named_librdkafka);
  bool could_open = false;
  for (const Mapping& mapping : mappings) {
    if (is_hooked_ && !is_named_librdkafka(mapping)) break;
    const Descriptor file = open_mapped_file(pid_, mapping);
    could_open |= static_cast<bool>(file);
    if (!file || !searched_files_.insert(mapping.file_id).second) continue;
    const auto attached = attach_to_file(file);
    if (!attached) return fail(attached.error());
    is_hooked_ |= *attached;
  }
  if (is_hooked_) return {};
  if (!could_open)
    return fail(
        "its libraries cannot be opened. That takes CAP_SYS_ADMIN and CAP_SYS_PTRACE, and a process that is still "
        "running.");
  return fail("it has no librdkafka symbols. If librdkafka is linked in, keep the executable's symbol table.");
}

Result<bool> LibrdkafkaHooks::attach_to_file(const Descriptor& file) {
  const auto functions = ElfFile{file}.functions("rd_kafka_");
  std::vector<Site> entries;
  std::vector<Site> exits;
  std::vector<Site> late;
  for (const Hook& hook : kHooks) {
    const auto function = functions.find(std::string{hook.function});
    if (function == functions.end()) continue;
    const Site site{function->second, hook.kind};
    if (hook.when == When::entry || hook.when == When::both) entries.push_back(site);
    if (hook.when == When::exit || hook.when == When::both) exits.push_back(site);
    if (hook.when == When::late) late.push_back(site);
  }
  // Returns first: a poll whose entry is seen must be seen to return.
  return hooks_.add(programs_->program(Hooked::librdkafka_return), true, pid_, file, exits)
      .and_then([&] { return hooks_.add(programs_->program(Hooked::librdkafka_entry), false, pid_, file, entries); })
      .and_then(
          [&] { return late_record_hook_.add(programs_->program(Hooked::librdkafka_entry), false, pid_, file, late); })
      .map([&] { return !exits.empty(); });
}

void LibrdkafkaHooks::attach_to_callback(std::uint64_t address) {
  if (callbacks_.size() >= kMostCallbacks || !callbacks_.insert(address).second) return;
  for (const Mapping& mapping : executable_mappings(pid_)) {
    if (address < mapping.begin || address >= mapping.end) continue;
    const Descriptor file = open_mapped_file(pid_, mapping);
    const std::array site{Site{address - mapping.begin + mapping.file_offset, WL_HOOK_APPLICATION_CALLBACK}};
    if (hooks_.add(programs_->program(Hooked::librdkafka_return), true, pid_, file, site)) {
      hooks_.add(programs_->program(Hooked::librdkafka_entry), false, pid_, file, site);
    }
  }
}

}  // namespace whylag::probe
