// Random chains of the operators that move the batch about, rewritten and run on ONNX Runtime.

#include <numeric>

#include "graph/core/builder.hpp"
#include "graph/onnx/onnx_file.hpp"
#include "graph/onnx/shapes.hpp"
#include "prepare/workload/samples.hpp"
#include "result/output_error.hpp"
#include "support/fake_host.hpp"
#include "support/helpers.hpp"

namespace infermeter {
namespace {

class Chain {
 public:
  explicit Chain(uint64_t seed) : random_(seed), b_("chain", seed) {
    x_ = b_.input("x", ElementType::float32, shape_);
    for (int step = 0; step < 8; ++step) grow();
    b_.output(b_.add("Neg", {x_}), "y", ElementType::float32, shape_);
  }

  Model finish() { return b_.finish(); }

 private:
  void grow() {
    const int64_t axis = shape_.empty() ? 0 : random_.integer(0, rank_of(shape_) - 1);
    const Attributes on_axis = {{"axis", axis}};
    const int64_t kind = shape_.empty() ? 0 : random_.integer(0, 9);
    if (kind <= 2) reshape();
    if (kind == 3) transpose();
    if (kind == 4) x_ = b_.add("Softmax", {x_}, on_axis);
    if (kind == 5) {
      x_ = b_.add("Concat", {x_, b_.random(shape_, 1)}, on_axis);
      shape_[axis] *= 2;
    }
    if (kind == 6) x_ = b_.add("Sub", {x_, b_.add("ReduceSum", {x_, b_.ints({axis})})});
    if (kind == 7) {
      x_ = b_.add("MatMul", {x_, b_.random({shape_.back(), 3}, 1)});
      shape_.back() = 3;
    }
    if (kind == 8) {
      x_ = b_.add("Gather", {x_, b_.ints({shape_[axis] - 1, 0})}, on_axis);
      shape_[axis] = 2;
    }
    if (kind == 9) {
      shape_[axis] = std::max<int64_t>(shape_[axis], 2);
      x_ = b_.add("Mul", {x_, b_.random(shape_, 1)});
    }
  }

  void reshape() {
    int64_t left = element_count(shape_);
    shape_.clear();
    for (int64_t more = random_.integer(0, 3); more > 0; --more) {
      left /= shape_.emplace_back(std::gcd(left, random_.integer(1, 6)));
    }
    shape_.push_back(left);
    x_ = b_.add("Reshape", {x_, b_.ints(shape_)});
  }

  void transpose() {
    std::vector<int64_t> order(shape_.size());
    std::iota(order.begin(), order.end(), 0);
    random_.shuffle(order);
    x_ = b_.add("Transpose", {x_}, {{"perm", order}});
    shape_ = to_ints(take(make_int_list(shape_), 0, order));
  }

  Random random_;
  GraphBuilder b_;
  Shape shape_ = {1, 4, 6};
  std::string x_;
};

Reference load(Runtimes& runtimes, const Model& model) {
  const Path path = runtimes.scratch().new_path(".onnx");
  save_onnx(model, path);
  return {runtimes, path, model};
}

}  // namespace

TEST(BatchRewrite, RandomChainsGiveWhatSingleRunsGive) {
  Runtimes runtimes({.capabilities = builtin_capabilities()});
  if (!runtimes.availability("ort").probe) GTEST_SKIP() << runtimes.availability("ort").reason;
  const std::vector<int64_t> order = {0, 1, 2};
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const Model model = Chain(seed).finish();
    const FeedPlan plan = plan_inputs(model, {});
    Reference original = load(runtimes, model);
    const SingleRuns runs = run_singly(original, plan, 3, seed);
    const BatchedModel batched =
        rewrite_batch(model, infer_shapes(model).facts,
                      {.input_axes = {{"x", 0}}, .batch = seed % 2 == 0 ? 3 : open_batch});
    EXPECT_TRUE(batched.per_sample.empty()) << seed;
    const TensorMap got = load(runtimes, batched.model).run(batch_inputs(runs, plan, order));
    EXPECT_LT(check_outputs(got, expected_outputs(runs, batched, 1, order)).error.rel_l2, 1e-4)
        << seed;
  }
}

}  // namespace infermeter
