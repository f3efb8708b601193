#include "prepare/scoring/feeds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/lists.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"
#include "inputs/generate.hpp"
#include "prepare/workload/workload.hpp"

namespace infermeter {
namespace {

const InputPlan& input_named(const FeedPlan& plan, const std::string& name) {
  return *std::ranges::find(plan.inputs, name, &InputPlan::name);
}

// The samples lie along the first axis. An input with no batch takes the first of them.
Tensor as_input(Tensor samples, std::optional<size_t> batch_axis) {
  if (batch_axis == 0U) return samples;
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < samples.shape.front(); ++i) {
    Shape& shape = parts.emplace_back(take(samples, 0, {&i, 1})).shape;
    shape.erase(shape.begin());
    if (!batch_axis) return parts.front();
    shape.insert(shape.begin() + static_cast<ptrdiff_t>(*batch_axis), 1);
  }
  return concatenate(parts, *batch_axis);
}

// The sizes that neither the model nor the user has fixed are the data's to choose.
Shape sample_shape(const Model& model, const InputPlan& input, const InputOptions& options) {
  Shape shape;
  for (size_t axis = 0; axis < input.shape.size(); ++axis) {
    if (axis == input.batch_axis) continue;
    shape.push_back(
        input.shape_guessed && is_left_open(model, input, axis, options) ? -1 : input.shape[axis]);
  }
  return shape;
}

}  // namespace

void start_state(const Model& model, const StateLinks& state, InputOptions& options) {
  const auto check = [](const std::string& name, const std::vector<ValueInfo>& values,
                        std::string_view kind) {
    if (has(values, name, &ValueInfo::name)) return;
    throw InputError(fmt::format("--state names {}, which is no {}; the {}s are {}", quote(name),
                                 kind, kind, quote_list(names_of(values), 20)));
  };
  for (const auto& [input, output] : state) {
    check(input, model.graph.inputs, "input");
    check(output, model.graph.outputs, "output");
    options.values.emplace(input, "0");
  }
}

DataSet open_data(const DataRequest& request, const Model& model, const InputOptions& options,
                  Scratch& scratch) {
  const FeedPlan plan = plan_inputs(model, options);
  std::vector<SampleSpec> specs;
  for (const InputPlan& input : plan.inputs) {
    if (options.values.contains(input.name)) continue;
    specs.push_back({input.name, input.type, sample_shape(model, input, options)});
  }
  if (specs.empty())
    throw InputError("the model has no input left for " + quote(request.data) + " to feed");
  return {request, specs, scratch};
}

void add_excerpt(const DataSet& data, const std::string& origin, int64_t samples,
                 const Model& model, InputOptions& options) {
  const FeedPlan plan = plan_inputs(model, options);
  std::vector<int64_t> indices(std::min(std::max(samples, plan.batch), data.size()));
  std::iota(indices.begin(), indices.end(), 0);
  for (auto& [name, tensor] : data.read(indices)) {
    const InputPlan& input = input_named(plan, name);
    if (input.fill.kind == Fill::Kind::samples) continue;
    options.given.push_back({.file = origin,
                             .name = name,
                             .tensor = as_input(std::move(tensor), input.batch_axis),
                             .is_excerpt = true});
  }
}

void check_all_given(const FeedPlan& plan, const DataSet& data) {
  for (const InputPlan& input : plan.inputs) {
    const Fill& fill = input.fill;
    if (has(data.inputs(), input.name, &SampleSpec::name) || fill.origin == "--value" ||
        element_count(input.shape) == 0)
      continue;
    if (fill.kind != Fill::Kind::samples) {
      throw InputError(
          fmt::format("the data does not feed the input {}; add an array of that name, or pass "
                      "--state or --value",
                      quote(input.name)));
    }
    const int64_t count = input.batch_axis ? fill.tensor.shape[*input.batch_axis] : 1;
    if (count > 1 && !identical(fill.tensor, take(fill.tensor, *input.batch_axis,
                                                  std::vector<int64_t>(count)))) {
      throw InputError(
          fmt::format("--inputs holds {} samples of {}, which cannot go with those of the data; "
                      "put that array in the data",
                      count, quote(input.name)));
    }
  }
}

DataCalls::DataCalls(const DataSet& data, FeedPlan plan, StateLinks state, int64_t samples,
                     uint64_t seed)
    : data_(data),
      plan_(std::move(plan)),
      state_(std::move(state)),
      samples_(std::min(samples, data.size())) {
  for (const InputPlan& input : plan_.inputs) {
    if (!has(data.inputs(), input.name, &SampleSpec::name)) {
      others_[input.name] = generate_input(input, seed);
    }
  }
}

std::vector<int64_t> DataCalls::indices(int64_t call) const {
  std::vector<int64_t> chosen(std::min(batch(), samples_ - call * batch()));
  if (!state_.empty()) {
    const auto [length, longer] = std::div(samples_, batch());
    for (int64_t place = 0; place < std::ssize(chosen); ++place)
      chosen[place] = place * length + std::min(place, longer) + call;
    return chosen;
  }
  std::iota(chosen.begin(), chosen.end(), call * batch());
  if (samples_ == data_.size()) return chosen;
  // One from each stretch of the set, at random: an even step would alias with labels that cycle.
  const auto start = [&](int64_t n) {
    return n * (data_.size() / samples_) + std::min(n, data_.size() % samples_);
  };
  for (int64_t& nth : chosen)
    nth = nth == 0 ? 0 : Random(nth).integer(start(nth), start(nth + 1) - 1);
  return chosen;
}

std::vector<int64_t> DataCalls::padded_indices(int64_t call) const {
  std::vector<int64_t> chosen = indices(call);
  const int64_t last = chosen.back();
  chosen.resize(batch(), last);
  return chosen;
}

TensorMap DataCalls::inputs(int64_t call) const {
  TensorMap tensors = others_;
  for (auto& [name, samples] : data_.read(padded_indices(call))) {
    const auto axis = input_named(plan_, name).batch_axis;
    if (!axis && !identical(samples, take(samples, 0, std::vector<int64_t>(batch(), 0)))) {
      throw UnsupportedError(fmt::format(
          "input {} has no batch axis, but differs from sample to sample; use --batch 1",
          quote(name)));
    }
    tensors[name] = as_input(std::move(samples), axis);
  }
  return tensors;
}

// Where a batch is its samples end to end, they are read straight into the worker's file.
void DataCalls::write(int64_t first, int64_t count, StepWriter& steps) const {
  const std::vector<SampleSpec>& fed = data_.inputs();
  std::vector<Shape> shapes;
  for (const SampleSpec& input : fed) {
    const auto axis = input_named(plan_, input.name).batch_axis;
    if (input.type == ElementType::string || (axis != 0U && batch() > 1)) {
      for (int64_t call = first; call < first + count; ++call) steps.add_step(inputs(call));
      return;
    }
    Shape& shape = shapes.emplace_back(input.shape);
    if (axis) shape.insert(shape.begin() + static_cast<ptrdiff_t>(*axis), batch());
  }
  std::vector<int64_t> chosen;
  std::vector<std::vector<size_t>> offsets(fed.size());
  const Tensor carried;  // the worker has the values
  for (int64_t call = first; call < first + count; ++call) {
    const std::vector<int64_t> more = padded_indices(call);
    chosen.insert(chosen.end(), more.begin(), more.end());
    steps.start_step(others_.size() + fed.size());
    for (const auto& [name, tensor] : others_)
      steps.add(name, call > 0 && state_.contains(name) ? carried : tensor);
    for (size_t at = 0; at < fed.size(); ++at)
      offsets[at].push_back(steps.reserve(fed[at].name, fed[at].type, shapes[at]));
  }
  for (size_t at = 0; at < fed.size(); ++at)
    data_.read_into(at, chosen, map_list(offsets[at], std::bind_front(&StepWriter::at, &steps)));
}

Feed DataCalls::feed() const {
  return {(samples_ + batch() - 1) / batch(), std::bind_front(&DataCalls::inputs, *this), state_,
          std::bind_front(&DataCalls::write, *this)};
}

}  // namespace infermeter
