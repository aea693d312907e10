#include "clients/librdkafka/hooks.h"

#include <algorithm>
#include <array>

#include "runtimes/native/elf_file.h"
#include "runtimes/native/procfs.h"
#include "whylag/kernel_events.h"

namespace whylag::clients {
namespace {

constexpr std::size_t kMostCallbacks = 8;

enum class When : std::uint8_t { rare, exit, both, late };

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
    Hook{"rd_kafka_assign", WL_HOOK_ASSIGN, When::rare},
    Hook{"rd_kafka_consumer_close", WL_HOOK_CLOSE, When::rare},
    Hook{"rd_kafka_consumer_close_queue", WL_HOOK_CLOSE, When::rare},
    Hook{"rd_kafka_destroy", WL_HOOK_CLOSE, When::rare},
};

bool is_named_librdkafka(const runtimes::Mapping& mapping) {
  return mapping.path.find("librdkafka", mapping.path.rfind('/') + 1) != std::string::npos;
}

}  // namespace

Result<> LibrdkafkaHooks::attach() {
  if (auto allowed = programs_->allows_hooks(probe::Hooked::librdkafka_entry); !allowed) return allowed;

  // A file of any name may have librdkafka linked in, but reading every library's symbols is slow.
  auto mappings = runtimes::executable_mappings(pid_);
  std::ranges::stable_partition(mappings, is_named_librdkafka);
  bool could_open = false;
  for (const runtimes::Mapping& mapping : mappings) {
    if (is_hooked_ && !is_named_librdkafka(mapping)) break;
    Descriptor file = runtimes::open_mapped_file(pid_, mapping);
    could_open |= static_cast<bool>(file);
    if (!file || !searched_files_.insert(mapping.file_id).second) continue;
    const auto attached = attach_to_file(std::move(file));
    if (!attached) return fail(refusal_.emplace(attached.error()));
    is_hooked_ |= *attached;
  }
  if (is_hooked_) return {};
  if (refusal_) return fail(*refusal_);
  if (!could_open)
    return fail(
        "its libraries cannot be opened. That takes CAP_SYS_ADMIN and CAP_SYS_PTRACE, and a process that is still "
        "running.");
  return fail("it has no librdkafka symbols. If librdkafka is linked in, keep the executable's symbol table.");
}

Result<bool> LibrdkafkaHooks::attach_to_file(Descriptor file) {
  const runtimes::ElfFile elf{file};
  const auto functions = elf.functions("rd_kafka_");
  HookedFile hooked{std::move(file)};
  std::vector<probe::Site> exits;
  std::vector<probe::Site> rare;
  std::vector<probe::Site> late;
  for (const Hook& hook : kHooks) {
    const auto function = functions.find(std::string{hook.function});
    if (function == functions.end()) continue;
    const probe::Site site{elf.entry_of(function->second), hook.kind};
    if (hook.when == When::both) hooked.entries.push_back(site);
    if (hook.when == When::exit || hook.when == When::both) exits.push_back(site);
    if (hook.when == When::rare) rare.push_back(site);
    if (hook.when == When::late) late.push_back(site);
  }
  if (exits.empty()) return false;
  auto returns = returns_of(pid_, hooked.file, exits);
  if (!returns) return fail(returns.error());
  hooked.returns = std::move(*returns);
  if (!hooked.returns.are_probes) hooked.entries = exits;
  const HookedFile& kept = files_.emplace_back(std::move(hooked));
  bpf_program* const on_entry = programs_->program(probe::Hooked::librdkafka_entry);
  return attach_to_records(kept)
      .and_then([&] { return rare_hooks_.add(on_entry, false, pid_, kept.file, rare); })
      .and_then([&] { return late_record_hook_.add(on_entry, false, pid_, kept.file, late); })
      .map([] { return true; });
}

// Returns first: a poll whose entry is seen must be seen to return.
Result<> LibrdkafkaHooks::attach_to_records(const HookedFile& hooked) {
  return record_hooks_
      .add(programs_->program(probe::Hooked::librdkafka_return), hooked.returns.are_probes, pid_, hooked.file,
           hooked.returns.sites)
      .and_then([&] {
        return record_hooks_.add(programs_->program(probe::Hooked::librdkafka_entry), false, pid_, hooked.file,
                                 hooked.entries);
      });
}

void LibrdkafkaHooks::attach_to_callback(std::uint64_t address) {
  if (callbacks_.size() >= kMostCallbacks || !callbacks_.insert(address).second) return;
  for (const runtimes::Mapping& mapping : runtimes::executable_mappings(pid_)) {
    if (!mapping.holds(address)) continue;
    HookedFile hooked{runtimes::open_mapped_file(pid_, mapping)};
    hooked.entries = {
        {runtimes::ElfFile{hooked.file}.entry_of(mapping.file_offset_of(address)), WL_HOOK_APPLICATION_CALLBACK}};
    // Without its returns, the records of one poll are one batch.
    hooked.returns = returns_of(pid_, hooked.file, hooked.entries).value_or(Returns{});
    if (attach_to_records(hooked)) files_.push_back(std::move(hooked));
  }
}

probe::Breakpoints LibrdkafkaHooks::release_record_hooks() {
  record_hooks_.take(release_late_record_hook());
  return std::exchange(record_hooks_, {});
}

Result<> LibrdkafkaHooks::restore_record_hooks() {
  for (const HookedFile& hooked : files_) {
    if (auto attached = attach_to_records(hooked); !attached) return attached;
  }
  return {};
}

probe::Breakpoints LibrdkafkaHooks::release_all() {
  rare_hooks_.take(release_record_hooks());
  return std::exchange(rare_hooks_, {});
}

}  // namespace whylag::clients
