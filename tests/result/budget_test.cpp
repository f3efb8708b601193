#include "result/budget.hpp"

#include <gtest/gtest.h>

#include <map>

namespace infermeter {
namespace {

struct Losses {
  std::map<std::string, double> by_node = {{"17", 5}, {"200", 9}, {"90", 0.5}};
  int trials = 0;

  NodeList search(double budget, int most_trials) {
    NodeList nodes(256);
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = std::to_string(i);
    const auto error = [&](const NodeList& some) {
      ++trials;
      double sum = 0;
      for (const std::string& node : some) sum += by_node[node];
      return sum;
    };
    return find_lossy_nodes(
        nodes, {error, [&](const NodeList& some) { return error(some) <= budget; }}, most_trials);
  }
};

TEST(Budget, KeepsTheWorstFirstAndNoMoreThanItMust) {
  EXPECT_EQ(Losses().search(20, 1000), NodeList{});
  EXPECT_EQ(Losses().search(6, 1000), NodeList{"200"});
  Losses losses;
  EXPECT_EQ(losses.search(1, 1000), (NodeList{"200", "17"}));
  EXPECT_LT(losses.trials, 40);
}

TEST(Budget, StillHoldsWhenTheTrialsRunOut) { EXPECT_EQ(Losses().search(6, 4).size(), 16U); }

TEST(Budget, KeepsEverythingWhenNothingElseWillDo) {
  EXPECT_EQ(Losses().search(-1, 1000).size(), 256U);
}

}  // namespace
}  // namespace infermeter
