#include "inputs/dataset/feeds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using ArraysByInput = std::map<size_t, Array>;

Array load_samples(const Member& member, Scratch& scratch) {
  Array array(member.load(), scratch);
  if (element_count(array.shape()) == 0) {
    throw InputError(fmt::format("it holds no samples: {} is {}", quote(member.name),
                                 format_shape(array.shape())));
  }
  return array;
}

// An array that names no input can only be for one whose shape it fits.
ArraysByInput place_lone(const Member& member, Reading& reading) {
  const Array array = load_samples(member, reading.scratch);
  if (reading.inputs.size() == 1) return {{0, array}};
  std::vector<size_t> fitting;
  for (size_t input = 0; input < reading.inputs.size(); ++input) {
    if (fit_samples(array.shape(), reading.inputs[input].shape)) fitting.push_back(input);
  }
  if (fitting.size() != 1) {
    throw InputError(
        fmt::format("it does not say which input {} ({}) is for; pass NAME=FILE with one of {}",
                    quote(member.name), format_shape(array.shape()), reading.describe_inputs()));
  }
  reading.warnings.push_back(fmt::format("{} feeds {}, the only input whose shape it fits",
                                         quote(member.name),
                                         quote(reading.inputs[fitting.front()].name)));
  return {{fitting.front(), array}};
}

ArraysByInput place(const std::vector<Member>& members, Reading& reading) {
  if (members.empty()) throw InputError("it holds labels but no samples");
  if (members.size() == 1 && !reading.find(members.front().name))
    return place_lone(members.front(), reading);
  ArraysByInput arrays;
  std::vector<std::string> unused;
  for (const Member& member : members) {
    auto input = reading.find(member.name);
    if (!input && member.position && *member.position < reading.inputs.size())
      input = member.position;
    if (!input) {
      unused.push_back(member.name);
    } else if (!arrays.emplace(*input, load_samples(member, reading.scratch)).second) {
      throw InputError("it holds two arrays for " + quote(reading.inputs[*input].name));
    }
  }
  if (arrays.empty()) {
    throw InputError(fmt::format(
        "it holds {}, and none is an input; name the arrays after the inputs, {}, and 'labels'",
        quote_list(unused), reading.describe_inputs()));
  }
  reading.unused_names = unused;
  if (!unused.empty())
    reading.warnings.push_back("ignored arrays that are for no input: " + quote_list(unused));
  return arrays;
}

ArrayFeed make_feed(const Array& array, SampleSpec input, std::optional<int64_t> count,
                    Reading& reading) {
  auto fit = fit_samples(array.shape(), input.shape, count);
  if (!fit) {
    throw InputError(
        fmt::format("the array for {} is {}, but a sample is {}; save samples of that shape along "
                    "the first axis",
                    quote(input.name), format_shape(array.shape()), format_shape(input.shape)));
  }
  const std::string stored =
      fmt::format("the array for {} is {}", quote(input.name), format_shape(array.shape()));
  const std::string& layout = reading.request.preparation.layout;
  if (fit->flat_image && layout.empty()) {
    reading.doubts.push_back(fmt::format(
        "{} and a sample is {}, so nothing shows where the flat one of them has its channels; pass "
        "--layout chw or --layout hwc",
        stored, format_shape(fit->shape)));
  } else if (fit->flat_image) {
    fit->set_flat_layout(layout == "chw");
  } else if (fit->order != SampleFit::Order::same) {
    reading.warnings.push_back(fmt::format(
        "{}, and is transposed from {}, into samples of {}", stored,
        fit->order == SampleFit::Order::channels_to_front ? "NHWC to NCHW" : "NCHW to NHWC",
        format_shape(fit->shape)));
  }
  const bool serves_all = fit->count == 1 && array.shape().size() <= input.shape.size();
  input.shape = fit->shape;
  return {array, *fit, ValueConverter(std::move(input), reading.request.preparation), serves_all};
}

void check_values(const ArrayFeed& feed) {
  const ElementType stored = feed.array.type();
  const ElementType wanted = feed.converter.input().type;
  const bool is_wide = wanted == ElementType::float32 || wanted == ElementType::float64;
  if (is_wide ? is_integer(stored) : stored == wanted && !is_floating(stored)) return;
  constexpr int64_t values_in_a_task = int64_t{1} << 20;
  const int64_t length = element_count(feed.fit.shape);
  const int64_t step = std::max<int64_t>(values_in_a_task / length, 1);
  for_each_in_parallel((feed.fit.count + step - 1) / step, [&](int64_t task) {
    // A copy keeps its own account of what is in memory.
    const ArrayFeed own = feed;  // NOLINT(performance-unnecessary-copy-initialization)
    std::string values;
    std::vector<int64_t> indices;
    for_each_run(std::min(step, feed.fit.count - task * step), length, [&](auto run) {
      indices.resize(run.size());
      std::iota(indices.begin(), indices.end(), task * step + run.front());
      values.resize(run.size() * own.converter.sample_bytes());
      own.read_into(indices, values.data());
    });
    own.array.release();
  });
}

}  // namespace

Tensor ArrayFeed::read(std::span<const int64_t> indices) const {
  const std::vector<int64_t> zeros(serves_all ? indices.size() : 0);
  const Tensor rows = array.rows(serves_all ? zeros : indices, element_count(fit.shape));
  return converter.convert(reorder(rows, fit), indices);
}

void ArrayFeed::read_into(std::span<const int64_t> indices, char* to) const {
  // Larger parts would stay in memory, or leave the processor's cache.
  constexpr int64_t values_in_a_part = int64_t{1} << 16;
  const int64_t length = element_count(fit.shape);
  const auto step = static_cast<size_t>(std::max<int64_t>(values_in_a_part / length, 1));
  size_t places = 0;
  for_each_stretch(indices, [&](size_t, int64_t) { ++places; });
  const auto convert = [&](int64_t first, int64_t count, char* out) {
    const std::string_view stored = array.stored_rows(first, count, length, places);
    if (fit.order == SampleFit::Order::same)
      return converter.convert_into(array.type(), stored, count, out);
    const Tensor moved = reorder({array.type(), {count, length}, Blob::borrow(stored), {}}, fit);
    return converter.convert_into(array.type(), moved.bytes.view(), count, out);
  };
  for (size_t done = 0; done < indices.size(); done += step) {
    const auto part = indices.subspan(done, std::min(step, indices.size() - done));
    char* const out = to + done * converter.sample_bytes();
    bool is_done = array.is_plain() && !serves_all;
    for_each_stretch(part, [&](size_t at, int64_t count) {
      is_done = is_done && convert(part[at], count, out + at * converter.sample_bytes());
    });
    if (!is_done) std::ranges::copy(read(part).bytes.view(), out);
  }
}

std::vector<ArrayFeed> make_feeds(const std::vector<Member>& members, std::optional<int64_t> count,
                                  Reading& reading) {
  std::vector<ArrayFeed> feeds;
  for (const auto& [input, array] : place(members, reading))
    feeds.push_back(make_feed(array, reading.inputs[input], count, reading));
  const ArrayFeed& longest =
      *std::ranges::max_element(feeds, {}, [](const ArrayFeed& feed) { return feed.fit.count; });
  for (ArrayFeed& feed : feeds) {
    const std::string name = quote(feed.converter.input().name);
    if (!feed.serves_all && feed.fit.count != longest.fit.count) {
      throw InputError(fmt::format("it holds {} of {} but {} of {}; give each the same number",
                                   plural(longest.fit.count, "sample"),
                                   quote(longest.converter.input().name), feed.fit.count, name));
    }
    if (feed.serves_all && longest.fit.count > 1)
      reading.warnings.push_back(name + " has no sample axis, so it goes with every sample");
    check_values(feed);
    feed.fit.count = longest.fit.count;
  }
  return feeds;
}

}  // namespace infermeter
