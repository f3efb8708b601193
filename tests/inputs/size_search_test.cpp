#include <algorithm>

#include "base/progress.hpp"
#include "graph/core/builder.hpp"
#include "inputs/input_plan.hpp"
#include "support/helpers.hpp"

namespace infermeter {

TEST(SizeSearch, MakesFewAndSmallRunsAndSaysSo) {
  GraphBuilder b("hopeless");
  for (int i = 0; i < 24; ++i)
    b.add("Relu", {b.input("x" + std::to_string(i), float32, {1, 4, 4})});
  b.add("Relu", {b.constant(make_int_list({60000}))});
  Model model = b.finish();
  for (ValueInfo& input : model.graph.inputs)
    input.dims = std::vector<Dimension>{{1}, {-1, "steps"}, {-1, "frames"}};
  std::vector<std::string> said;
  set_progress_sink([&](const Progress& progress) { said.push_back(progress.text); });
  std::vector<int64_t> tried;
  const FeedPlan plan = plan_inputs(model, {}, [&](const FeedPlan& guess) {
    tried.push_back(24 * element_count(guess.inputs.front().shape));
    return false;
  });
  set_progress_sink({});

  EXPECT_EQ(plan.inputs.front().shape, (Shape{1, 128, 128}));
  ASSERT_GT(tried.size(), 5);
  EXPECT_LE(tried.size(), 60);
  EXPECT_LE(std::ranges::max(tried), 1 << 23);
  ASSERT_GE(said.size(), tried.size());
  EXPECT_TRUE(said.front().starts_with("guess 2 "));
  EXPECT_EQ(said.back(), "");
}

}  // namespace infermeter
