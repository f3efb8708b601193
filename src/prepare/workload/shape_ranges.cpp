#include "prepare/workload/shape_ranges.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "inputs/dimension_roles.hpp"

namespace infermeter {
namespace {

struct AxisRange {
  std::string input;
  int64_t least;
  int64_t most;
};

// What ties an axis to those of other inputs, in words for a message.
std::vector<std::string> ties_of_axis(const Model& model, const InputPlan& input, size_t axis) {
  const Dimension dim = declared_axis(model, input, axis);
  std::vector<std::string> ties;
  if (dim.size >= 0) return ties;
  if (!is_placeholder(dim.name)) ties.push_back("the dimension " + quote(dim.name));
  if (axis == input.batch_axis) ties.emplace_back("the batch");
  return ties;
}

void check_axis_is_open(const Model& model, const InputPlan& input, size_t axis) {
  const int64_t size = declared_axis(model, input, axis).size;
  if (size < 0) return;
  throw InputError(fmt::format(
      "--shape gives axis {} of {} a range, but the model fixes it at {}; {}", axis,
      quote(input.name), size,
      axis == input.batch_axis ? "open it first with `infermeter convert --batch dynamic`"
                               : "export the model with that size open"));
}

std::map<std::string, AxisRange> ranges_by_tie(const Model& model, const FeedPlan& usual,
                                               const ShapeRanges& given) {
  std::map<std::string, AxisRange> tied;
  for (const InputPlan& input : usual.inputs) {
    if (!given.contains(input.name)) continue;
    const ShapeRange& range = given.at(input.name);
    for (size_t axis = 0; axis < range.usual.size(); ++axis) {
      const AxisRange own{input.name, range.least[axis], range.most[axis]};
      if (own.least == 0 && axis == input.batch_axis) {
        throw InputError("--shape gives " + quote(input.name) + " a batch of 0; start at 1");
      }
      if (own.least != own.most) check_axis_is_open(model, input, axis);
      for (const std::string& tie : ties_of_axis(model, input, axis)) {
        const AxisRange& first = tied.emplace(tie, own).first->second;
        if (first.least == own.least && first.most == own.most) continue;
        throw InputError(fmt::format(
            "--shape gives {} the range {} to {} in {}, but {} to {} in {}; make them agree", tie,
            first.least, first.most, quote(first.input), own.least, own.most, quote(own.input)));
      }
    }
  }
  return tied;
}

}  // namespace

ShapeRanges complete_ranges(const Model& model, const FeedPlan& usual, const ShapeRanges& given) {
  const auto tied = ranges_by_tie(model, usual, given);
  ShapeRanges ranges = given;
  for (const InputPlan& input : usual.inputs) {
    if (given.contains(input.name)) continue;
    ShapeRange& range = ranges[input.name] = {input.shape, input.shape, input.shape};
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      for (const std::string& tie : ties_of_axis(model, input, axis)) {
        if (!tied.contains(tie)) continue;
        range.least[axis] = tied.at(tie).least;
        range.most[axis] = tied.at(tie).most;
      }
    }
  }
  return ranges;
}

std::vector<Workload> workloads_at_ends(Runtimes& runtimes, const WorkloadBuilder& builder,
                                        const ShapeRanges& ranges) {
  std::vector<Workload> workloads;
  for (const auto end : {&ShapeRange::least, &ShapeRange::most}) {
    const auto is_usual = [&](const auto& entry) {
      return entry.second.*end == entry.second.usual;
    };
    if (std::ranges::all_of(ranges, is_usual)) continue;
    // The user's files and sizes are those of the usual shapes.
    InputOptions options = builder.options();
    options.given.clear();
    options.spec.clear();
    options.dims.clear();
    for (const auto& [name, range] : ranges) options.shapes[name] = range.*end;
    WorkloadBuilder at_end(runtimes, builder.source(), std::move(options));
    const int64_t batch = at_end.default_batch();
    if (!at_end.takes_batch(batch)) {
      throw UnsupportedError(fmt::format(
          "the model does not run at batch {} as it is written; open its batch first with "
          "`infermeter convert --batch dynamic`",
          batch));
    }
    workloads.push_back(at_end.workload(batch));
  }
  return workloads;
}

std::vector<std::string> describe_ranges(const ShapeRanges& ranges) {
  std::vector<std::string> sentences;
  for (const auto& [name, range] : ranges) {
    if (range.least == range.most) continue;
    sentences.push_back(fmt::format("input {} takes {} to {}, and is tuned for {}", quote(name),
                                    format_shape(range.least), format_shape(range.most),
                                    format_shape(range.usual)));
  }
  return sentences;
}

}  // namespace infermeter
