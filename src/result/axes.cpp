#include "result/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr int64_t max_streams = 256;

constexpr auto all_axes = std::to_array<Axis>({
    {"backend", "Runtimes, or `all` that are available (default: ort)", &Case::backend},
    {"device", "Devices (default: cpu, or the GPU for tensorrt and migraphx)", &Case::device,
     "cpu,cuda,rocm,ref,tensorrt,migraphx,webgpu,provider:NAME"},
    {"precision", "Precisions (default: the model as it is)", &Case::precision,
     "fp32,fp16,bf16,int8"},
    {"threads", "Thread counts (default: one for each core that this process may use)",
     &Case::threads, "", max_threads, "thread"},
    {.name = "batch",
     .help = "Batch sizes; 1..8 means 1,2,4,8 (default: the model's own, or 1)",
     .member = &Case::batch,
     .most = max_batch,
     .is_workload = true},
    {.name = "streams",
     .help = "Calls in flight at once, each with --threads threads (default: 1)",
     .member = &Case::streams,
     .most = max_streams,
     .noun = "stream",
     .is_workload = true,
     .is_optional = true},
    {.name = "rate",
     .help = "Requests a second, sent whether or not earlier ones have finished, or max",
     .member = &Case::rate,
     .most = 1'000'000,
     .is_workload = true,
     .is_optional = true},
});

constexpr double least_rate = 0.1;

double rate_in(std::string_view text) {
  return lower(text) == "max" ? highest_rate : parse_double(text).value_or(0);
}

std::vector<std::string> parse_rates(const Axis& axis, std::string_view list) {
  std::vector<std::string> rates;
  for (const std::string& item : split(list, ",")) {
    const double rate = rate_in(trim(item));
    const bool is_in_range = rate >= least_rate && rate <= static_cast<double>(axis.most);
    if (lower(trim(item)) != "max" && !is_in_range) {
      throw InputError(
          fmt::format("--rate {} is not valid; give requests a second from {} to {}, or max",
                      quote(item), least_rate, axis.most));
    }
    add_new(rates, axis.text({.rate = rate}));
  }
  return rates;
}

template <class Value, class Set>
void multiply(std::vector<Case>& cases, const std::vector<Value>& values, const Set& set) {
  if (cases.size() * values.size() > max_cases) {
    throw InputError(fmt::format("the sweep has more than {} cases; split it", max_cases));
  }
  std::vector<Case> product;
  for (const Case& point : cases) {
    for (const Value& value : values) set(product.emplace_back(point), value);
  }
  cases = std::move(product);
}

std::vector<decltype(Case::shapes)> shapes_in_step(const ShapeValues& shapes) {
  std::vector<decltype(Case::shapes)> steps(1);
  for (const auto& [input, given] : shapes) {
    if (std::ranges::adjacent_find(given, std::not_equal_to()) == given.end()) continue;
    if (steps.size() > 1 && steps.size() != given.size()) {
      throw InputError(fmt::format(
          "--shape gives {} {} shapes and {} {}; give an input one shape, or one for each case",
          quote(steps.front().begin()->first), steps.size(), quote(input), given.size()));
    }
    steps.resize(given.size());
    for (size_t step = 0; step < given.size(); ++step) steps[step][input] = given[step];
  }
  std::vector<decltype(Case::shapes)> distinct;
  for (const auto& step : steps) add_new(distinct, step);
  return distinct;
}

}  // namespace

std::string Axis::text(const Case& point) const {
  if (is_rate() && point.rate == 0) return "";
  if (is_rate() && point.rate == highest_rate) return "max";
  return std::visit([&](auto field) { return fmt::format("{}", point.*field); }, member);
}

std::string Axis::as_run(const Record& record) const {
  Case point = record.point;
  if (!record.effective) return text(point);
  const Effective& ran = *record.effective;
  point.threads = ran.threads;
  if (ran.device.ends_with(with_cpu)) point.device = ran.device;
  const bool differs = name == "precision" && ran.precision != name_of(point.precision);
  return text(point) + (differs ? " as " + ran.precision : "");
}

std::string Axis::phrase(const std::string& value) const {
  if (is_rate() && !value.empty())
    return value == "max" ? "the highest rate" : value + " requests/s";
  if (!noun.empty()) return plural(parse_int(value).value_or(0), noun);
  return is_number() ? fmt::format("{} {}", name, value) : value;
}

std::span<const Axis> axes() { return all_axes; }

Case workload_of(const Case& point) {
  Case work{.model = point.model, .dims = point.dims, .shapes = point.shapes};
  for (const Axis& axis : axes()) {
    if (axis.is_workload) std::visit([&](auto field) { work.*field = point.*field; }, axis.member);
  }
  return work;
}

std::vector<int64_t> parse_sizes(std::string_view list, int64_t least, int64_t most,
                                 std::string_view flag) {
  std::vector<int64_t> sizes;
  for (const std::string& item : split(list, ",")) {
    const size_t dots = item.find("..");
    const auto first = parse_int(item.substr(0, dots));
    const auto last = dots == std::string::npos ? first : parse_int(item.substr(dots + 2));
    if (!first || !last || *first < least || *last > most || *first > *last) {
      throw InputError(
          fmt::format("{} {} is not valid; give whole numbers from {} to {}, such as 1,4 or 1..64",
                      flag, quote(item), least, most));
    }
    for (int64_t size = *first; size < *last; size = std::max<int64_t>(2 * size, 1)) {
      add_new(sizes, size);
    }
    add_new(sizes, *last);
  }
  return sizes;
}

std::vector<std::string> parse_axis(const Axis& axis, std::string_view list,
                                    const std::vector<std::string>& more_choices) {
  const std::string flag = "--" + std::string(axis.name);
  if (axis.is_rate()) return parse_rates(axis, list);
  if (axis.is_number())
    return map_list(parse_sizes(list, 1, axis.most, flag),
                    [](int64_t size) { return std::to_string(size); });
  std::vector<std::string> values;
  auto choices = split(axis.choices, ",");
  for (const std::string& choice : more_choices) add_new(choices, choice);
  for (const std::string& item : split(list, ",")) {
    const std::string word = lower(trim(item));
    const auto allows = [&](const std::string& choice) {
      const size_t colon = choice.find(':');
      if (colon == std::string::npos) return word == choice;
      return word.size() > colon + 1 && word.starts_with(choice.substr(0, colon + 1));
    };
    if (!axis.choices.empty() && std::ranges::none_of(choices, allows)) {
      throw InputError(fmt::format("{} {} is not known; choose from {}", flag, quote(item),
                                   join(choices, ", ")));
    }
    add_new(values, word);
  }
  return values;
}

std::vector<Case> expand(const Case& base, const AxisValues& values, const DimValues& dims,
                         const ShapeValues& shapes) {
  std::vector<Case> cases = {base};
  multiply(cases, shapes_in_step(shapes), [](Case& point, auto step) { point.shapes.merge(step); });
  for (const auto& dim : dims) {
    multiply(cases, dim.second, [&](Case& point, int64_t size) { point.dims[dim.first] = size; });
  }
  for (const Axis& axis : axes()) {
    const auto given = values.find(axis.name);
    if (given == values.end() || given->second.empty()) continue;
    multiply(cases, given->second, [&](Case& point, const std::string& value) {
      if (const auto* word = std::get_if<std::string Case::*>(&axis.member)) {
        point.** word = value;
      } else if (const auto* precision = std::get_if<Precision Case::*>(&axis.member)) {
        point.** precision = parse_precision(value);
      } else if (axis.is_rate()) {
        point.rate = rate_in(value);
      } else {
        point.*std::get<int64_t Case::*>(axis.member) = parse_int(value).value();
      }
    });
  }
  return cases;
}

std::string format_gpu_flags(const Case& point) {
  return join({point.gpu_flags.begin(), point.gpu_flags.end()}, " ");
}

std::string format_dim_sizes(const std::map<std::string, int64_t>& dims) {
  const auto write = [](const auto& dim) { return fmt::format("{}={}", dim.first, dim.second); };
  return join(map_list(dims, write), " ");
}

std::string format_input_shapes(const Case& point) {
  const auto write = [](const auto& input) {
    return input.first + "=" + format_shape(input.second);
  };
  return join(map_list(point.shapes, write), " ");
}

}  // namespace infermeter
