#include "inputs/generate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/random.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::array sample_words = {"the", "model", "runs",    "fast",
                                     "on",  "small", "batches", "today"};

// `count` slices along an axis, starting over where there are too few.
Tensor cycle(const Tensor& tensor, size_t axis, int64_t count, int64_t first = 0) {
  if (tensor.shape[axis] == count && first == 0) return tensor;
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) indices[i] = (first + i) % tensor.shape[axis];
  return take(tensor, axis, indices);
}

Tensor random_words(const Shape& shape, Random& random) {
  Tensor tensor{ElementType::string, shape, {}, {}};
  for (int64_t i = 0; i < tensor.size(); ++i)
    tensor.strings.emplace_back(sample_words.at(random.next() % sample_words.size()));
  return tensor;
}

std::string describe_list(const Tensor& tensor) {
  std::vector<std::string> texts;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.type == ElementType::string) texts.push_back(quote(tensor.strings[i]));
    if (is_floating(tensor.type)) texts.push_back(fmt::format("{:g}", value_at(tensor, i)));
    if (std::ssize(texts) > i) continue;
    const int64_t value = int_at(tensor, i);
    texts.push_back(tensor.type == ElementType::uint64
                        ? std::to_string(static_cast<uint64_t>(value))
                        : std::to_string(value));
  }
  return (texts.size() == 1 ? "all " : "") + shorten(join(texts, ","), 60);
}

}  // namespace

Tensor generate_input(const InputPlan& input, uint64_t seed) {
  const Fill& fill = input.fill;
  if (fill.kind == Fill::Kind::samples) {
    return input.batch_axis ? cycle(fill.tensor, *input.batch_axis, input.shape[*input.batch_axis])
                            : fill.tensor;
  }
  if (fill.kind == Fill::Kind::repeated) {
    // Whole copies first, so that a large input needs no list of indices as long as itself.
    const int64_t count = element_count(input.shape);
    Tensor tensor = cycle(fill.tensor, 0, std::min(count, fill.tensor.size() * 4096));
    if (const int64_t piece = tensor.size(); piece < count) {
      std::vector<Tensor> parts(count / piece, tensor);
      parts.push_back(cycle(tensor, 0, count % piece));
      tensor = concatenate(parts, 0);
    }
    tensor.shape = input.shape;
    return tensor;
  }
  Random random(seed, input.name);
  if (input.type == ElementType::string) return random_words(input.shape, random);
  const auto [low, high] = fill.range;
  return make_tensor(input.type, input.shape, [&](int64_t) {
    return fill.whole ? std::min(std::floor(random.uniform(low, high + 1)), high)
                      : random.uniform(low, high);
  });
}

TensorMap generate_inputs(const FeedPlan& plan, uint64_t seed) {
  TensorMap tensors;
  for (const InputPlan& input : plan.inputs) tensors[input.name] = generate_input(input, seed);
  return tensors;
}

TensorMap inputs_of_call(const FeedPlan& plan, int64_t call, uint64_t seed) {
  TensorMap tensors;
  for (const InputPlan& input : plan.inputs) {
    if (input.fill.kind != Fill::Kind::samples || !input.batch_axis) {
      tensors[input.name] = generate_input(input, seed + call);
      continue;
    }
    const size_t axis = *input.batch_axis;
    tensors[input.name] = cycle(input.fill.tensor, axis, plan.batch, call * plan.batch);
  }
  return tensors;
}

FeedPlan with_distinct_samples(FeedPlan plan) {
  for (InputPlan& input : plan.inputs) {
    if (!input.batch_axis) continue;
    const bool is_data = input.fill.kind != Fill::Kind::random && is_floating(input.type);
    if (input.fill.is_mask || is_data) input.fill = {.whole = input.fill.is_mask};
    if (input.fill.kind != Fill::Kind::samples || !is_integer(input.type) ||
        input.fill.tensor.size() == 0)
      continue;
    // Any mix of the user's own values is likely to be valid too.
    const auto [least, most] = std::ranges::minmax(to_ints(input.fill.tensor));
    input.fill = {.range = {static_cast<double>(least), static_cast<double>(most)}, .whole = true};
  }
  return plan;
}

int64_t given_samples(const FeedPlan& plan) {
  int64_t samples = 0;
  for (const InputPlan& input : plan.inputs) {
    if (input.fill.kind != Fill::Kind::samples || input.fill.is_excerpt || !input.batch_axis)
      continue;
    samples = std::max(samples, input.fill.tensor.shape[*input.batch_axis]);
  }
  return samples;
}

bool has_samples(const FeedPlan& plan) {
  return std::ranges::any_of(
      plan.inputs, [](const InputPlan& input) { return input.fill.kind == Fill::Kind::samples; });
}

std::string describe_values(const InputPlan& input) {
  const Fill& fill = input.fill;
  if (fill.kind == Fill::Kind::samples) return "from " + fill.origin;
  std::string text = fmt::format("random, {} to {}", fill.range.low, fill.range.high);
  if (input.type == ElementType::string) text = "random words";
  if (fill.kind == Fill::Kind::repeated) text = describe_list(fill.tensor);
  return fill.origin.empty() ? text : fmt::format("{} ({})", text, fill.origin);
}

}  // namespace infermeter
