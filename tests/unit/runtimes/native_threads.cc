// Threads that native_threads_test.cpp reads, once it has compiled this. Each is named for its duty, and prints the
// functions and lines that it goes through, outermost first. One goes on to hang in its handler on SIGUSR1.
#include <alloca.h>
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafkacpp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The barrier keeps a call from becoming a jump.
#define THROUGH(call) (note(__func__, __LINE__), (call), barrier())
#define APART __attribute__((noinline))

static sem_t arrived;
static int silent[2];
static thread_local const char* own_name;
static rd_kafka_t* volatile idle_consumer;

static inline __attribute__((always_inline)) void barrier() { asm volatile("" ::: "memory"); }
APART void note(const char* function, int line) { printf("%s|%s:%d\n", own_name, function, line); }

rd_kafka_t* new_consumer() {
  rd_kafka_conf_t* conf = rd_kafka_conf_new();
  rd_kafka_conf_set(conf, "group.id", "billing", nullptr, 0);
  rd_kafka_conf_set(conf, "log_level", "0", nullptr, 0);
  return rd_kafka_new(RD_KAFKA_CONSUMER, conf, nullptr, 0);
}

namespace billing {

struct Ledger {
  static inline __attribute__((always_inline)) void ask() {
    char reply;
    THROUGH((sem_post(&arrived), read(silent[0], &reply, 1)));
  }
  APART void debit(int) { THROUGH(ask()); }
};

APART void with_room(int size) {
  volatile char* room = static_cast<char*>(alloca(size));
  room[0] = 0;
  THROUGH((sem_post(&arrived), pause()));
}

}  // namespace billing

APART void consume() {
  for (rd_kafka_t* consumer = new_consumer();;) {
    rd_kafka_consumer_poll(consumer, 0);
    THROUGH(billing::Ledger{}.debit(1));
  }
}

APART void take() {
  rd_kafka_consumer_poll(idle_consumer, 600'000);
  barrier();
}

APART void wait_for_records() {
  THROUGH((sem_post(&arrived), take()));
  for (sem_t never{};;) sem_wait(&never);
}

APART void take_from(RdKafka::KafkaConsumer& consumer) {
  consumer.consume(0);
  barrier();
}

APART void consume_as_object() {
  std::string error;
  RdKafka::Conf* conf = RdKafka::Conf::create(RdKafka::Conf::CONF_GLOBAL);
  conf->set("group.id", "billing", error);
  conf->set("log_level", "0", error);
  for (RdKafka::KafkaConsumer* consumer = RdKafka::KafkaConsumer::create(conf, error);;) {
    take_from(*consumer);
    billing::Ledger{}.debit(1);
  }
}

APART void report() { THROUGH(billing::with_room(getpid() % 64 + 512)); }

APART void nap() { THROUGH((sem_post(&arrived), sleep(1000))); }

// Each calls only the next, or sleeps.
#define LINK(name, next)                                                                             \
  APART void name(unsigned choice) {                                                                 \
    choice % 3 == 0 ? static_cast<void>(usleep(choice % 500)) : static_cast<void>(next(choice / 3)); \
    barrier();                                                                                       \
  }
LINK(step4, isatty)
LINK(step3, step4)
LINK(step2, step3)
LINK(step1, step2)

APART void churn() {
  for (sem_post(&arrived);;) step1(random());
}

struct Role {
  const char* name;
  void (*work)();
};

void* run(void* role) {
  own_name = static_cast<Role*>(role)->name;
  pthread_setname_np(pthread_self(), own_name);
  THROUGH(static_cast<Role*>(role)->work());
  return nullptr;
}

int main(int, char** arguments) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  if (pipe(silent) != 0) return 1;
  idle_consumer = new_consumer();
  printf("%zu\n", reinterpret_cast<size_t>(idle_consumer));
  static Role roles[]{{"handler", consume},
                      {"by object", consume_as_object},
                      {"poller", wait_for_records},
                      {"reporter", report},
                      {"napper", nap},
                      {"churner", churn}};
  for (Role& role : roles) {
    pthread_t thread;
    pthread_create(&thread, nullptr, run, &role);
    sem_wait(&arrived);
  }
  puts("ready");
  fflush(stdout);
  for (const timespec second{1, 0}; kill(atoi(arguments[1]), 0) == 0;) {
    if (sigtimedwait(&wanted, nullptr, &second) == SIGUSR1)
      rd_kafka_queue_yield(rd_kafka_queue_get_consumer(idle_consumer));
  }
}
