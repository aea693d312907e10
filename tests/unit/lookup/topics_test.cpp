#include "lookup/topics.h"

#include <gmock/gmock.h>

namespace whylag::lookup {
namespace {

using testing::ElementsAre;

const std::map<TopicPartition, Offset> kCommits{{{"orders", 0}, 5}, {{"retired", 0}, 9}};

TEST(TopicsOfInterest, AreTheConsumersAndItsFellowMembers) {
  const Owners owners{{{"refunds", 1}, "other"}};
  EXPECT_THAT(topics_of_interest({{"orders", 0}}, owners, kCommits), ElementsAre("orders", "refunds"));
  EXPECT_THAT(topics_of_interest({}, owners, kCommits), ElementsAre("refunds"));
}

TEST(TopicsOfInterest, CommitsCountOnlyWhereNothingElseNamesATopic) {
  EXPECT_THAT(topics_of_interest({{"orders", 0}}, std::nullopt, kCommits), ElementsAre("orders"));
  EXPECT_THAT(topics_of_interest({}, std::nullopt, kCommits), ElementsAre("orders", "retired"));
  EXPECT_THAT(topics_of_interest({{"id:a", 0}}, std::nullopt, kCommits), ElementsAre("orders", "retired"));
}

}  // namespace
}  // namespace whylag::lookup
