#include "cli/flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/values.hpp"
#include "runtime/locate.hpp"

namespace infermeter {
namespace {

constexpr int64_t max_calls = 100'000'000;

// Takes `BACKEND` and a separator off the front of the text.
RuntimeSettings& take_backend(RuntimesSettings& settings, std::string& text, char separator,
                              Text flag, Text example) {
  const size_t end = text.find(separator);
  const std::string name = text.substr(0, end);
  if (end == std::string::npos || !has(settings.backends, name)) {
    throw InputError(fmt::format("{} {} must start with one of {}, as in {}", flag, quote(text),
                                 join(settings.backends, ", "), example));
  }
  text.erase(0, end + 1);
  return settings.runtimes[name];
}

std::string existing_path(Text flag, Text path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    throw InputError(fmt::format("{} names {}, which does not exist", flag, quote(path)));
  }
  return std::filesystem::absolute(path);
}

ShapeRange read_shape_range(Text name, Text sizes) {
  const auto parts = split(sizes, ":");
  std::vector<Shape> shapes;
  for (const std::string& part : parts) {
    if (const auto shape = parse_shape(part); shape && is_known(*shape)) shapes.push_back(*shape);
  }
  if (parts.size() != 3 || shapes.size() != 3) {
    throw BadValue(
        fmt::format("give a range as MIN:USUAL:MAX, as in {}=1x128:8x128:32x512", printable(name)));
  }
  ShapeRange range{shapes[0], shapes[1], shapes[2]};
  if (range.least.size() != range.usual.size() || range.usual.size() != range.most.size()) {
    throw BadValue("give all three shapes the same number of axes");
  }
  for (size_t axis = 0; axis < range.usual.size(); ++axis) {
    if (range.least[axis] <= range.usual[axis] && range.usual[axis] <= range.most[axis]) continue;
    throw BadValue(fmt::format("the sizes of axis {} must be in the order MIN:USUAL:MAX", axis));
  }
  check_shape_limits(range.most, "--shape for " + quote(name));
  return range;
}

// Returns the name of the input.
std::string take_shape(InputRequest& request, Text text) {
  const auto [name, sizes] = read_named(text, "input=1x3x224x224");
  InputOptions& inputs = request.options;
  if (contains(sizes, ":")) {
    if (!request.takes_shape_ranges) {
      throw InputError("--shape " + quote(text) +
                       " is a range, which only compile takes; give one shape");
    }
    inputs.shapes[name] = (request.shape_ranges[name] = read_shape_range(name, sizes)).usual;
    return name;
  }
  const auto shape = parse_shape(sizes);
  if (!shape) {
    throw BadValue(fmt::format("give sizes as in {}=1x3x224x224", printable(name)));
  }
  check_shape_limits(*shape, "--shape for " + quote(name));
  inputs.shapes[name] = *shape;
  return name;
}

void take_range(InputOptions& inputs, Text text) {
  const auto [name, ends] = read_named(text, "ids=0..999");
  const auto parts = split(replace_all(ends, "..", ","), ",:");
  const auto low = parse_double(parts.front());
  const auto high = parse_double(parts.back());
  if (parts.size() != 2 || !low || !high || !std::isfinite(*high - *low) || *low > *high)
    throw BadValue("give it as in ids=0..999, lowest first");
  inputs.ranges[name] = {*low, *high};
}

void take_batch_axis(InputOptions& inputs, Text text) {
  const auto [name, axis] = read_named(text, "state=1");
  if (axis != "none" && !parse_int(axis)) throw BadValue("give an axis, counted from 0, or none");
  inputs.batch_axes[name] = parse_int(axis);
}

// Each runtime has its own kind of library, so one with no back end named is ONNX Runtime's.
void take_op_library(RuntimesSettings& settings, std::string text) {
  const bool named = has(settings.backends, text.substr(0, text.find('=')));
  RuntimeSettings& runtime =
      named ? take_backend(settings, text, '=', "--op-library", "openvino=PATH")
            : settings.runtimes[default_backend];
  runtime.op_libraries.push_back(existing_path("--op-library", text));
}

std::string axis_help(const Axis& axis) {
  std::string help(axis.help);
  if (axis.choices.empty()) return help;
  return help.insert(std::min(help.find(" (default"), help.size()),
                     ": " + replace_all(axis.choices, ",", ", "));
}

}  // namespace

void set_option(RuntimeSettings& runtime, Text key, Text value) {
  const std::string& first = runtime.options.emplace(key, value).first->second;
  if (first == value) return;
  throw InputError(fmt::format("the option {} is given twice, as {} and {}; keep one", quote(key),
                               quote(first), quote(value)));
}

void note_uses(std::span<FlagGroup> groups, std::vector<std::string>& used) {
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      flag.take = [&used, name = split(flag.name, ",").front(), take = flag.take](Text value) {
        used.push_back(name);
        take(value);
      };
    }
  }
}

void reword(std::vector<FlagGroup>& groups, const std::map<std::string, std::string>& help) {
  for (FlagGroup& group : groups) {
    for (Flag& flag : group.flags) {
      if (help.contains(flag.name)) flag.help = help.at(flag.name);
    }
    std::erase_if(group.flags, [](const Flag& flag) { return flag.help.empty(); });
  }
}

Flag axis_flag(const Axis& axis, AxisValues& values) {
  const std::string name(axis.name);
  return {"--" + name, "LIST", axis_help(axis),
          [&, name](Text list) {
            // A repeated flag adds to its list.
            values[name].push_back(list);
            values[name] =
                parse_axis(axis, join(values[name], ","),
                           name == "device" ? plugin_devices() : std::vector<std::string>());
          },
          Repeat::adds};
}

FlagGroup axis_flags(AxisValues& values) {
  FlagGroup group{"Axes (each takes a list with commas, and every combination is a case)", {}};
  for (const Axis& axis : axes()) {
    if (!axis.is_rate()) group.flags.push_back(axis_flag(axis, values));
  }
  return group;
}

FlagGroup input_flags(InputRequest& request, DimValues& dims) {
  InputOptions& inputs = request.options;
  return {
      "Inputs",
      {{"--shape", "NAME=1x3x224x224",
        request.takes_shape_ranges
            ? "The shape of an input, or MIN:USUAL:MAX for a dynamic TensorRT engine"
            : "The shape of an input",
        [&](Text text) { take_shape(request, text); }, Repeat::per_name},
       {"--dim", "NAME=LIST", "The size of a named dimension, or a list of sizes to try",
        [&](Text text) {
          const auto [name, list] = read_named(text, "sequence=128");
          dims[name] = parse_sizes(list, 0, max_input_elements, "--dim");
        },
        Repeat::per_name},
       {"--value", "NAME=VALUE", "Fill an input with one value, or with a list of all its values",
        [&](Text text) {
          const auto [name, value] = read_named(text, "rate=16000");
          inputs.values[name] = value;
        },
        Repeat::per_name},
       {"--range", "NAME=LOW..HIGH", "The range of an input's random values",
        [&](Text text) { take_range(inputs, text); }, Repeat::per_name},
       {"--batch-axis", "NAME=AXIS", "The axis of an input that holds the batch, or none",
        [&](Text text) { take_batch_axis(inputs, text); }, Repeat::per_name},
       {"--inputs", "[NAME=]FILE",
        "Your own inputs: .npy, .npz, .json, .pb or a test_data_set folder", onto(request.files),
        Repeat::adds},
       {"--input-spec", "CSV", "A table of the inputs' names, shapes and types",
        into(request.spec_file)},
       {"--seed", "N", "The seed of the generated inputs (default: 0)",
        count_into(inputs.seed, 0, INT64_MAX)}}};
}

FlagGroup input_flags(SweepOptions& sweep) {
  FlagGroup group = input_flags(sweep.inputs, sweep.dims);
  Flag& shape = *std::ranges::find(group.flags, "--shape", &Flag::name);
  shape.help += "; repeat it to try other shapes";
  shape.repeat = Repeat::adds;
  shape.take = [&sweep](Text text) {
    const std::string name = take_shape(sweep.inputs, text);
    sweep.shapes[name].push_back(sweep.inputs.options.shapes.at(name));
  };
  return group;
}

FlagGroup effort_flags(Effort& effort) {
  return {"Effort",
          {{"--time", "SECONDS", "The time to spend on each case, loading included (default: 5)",
            [&](Text text) {
              effort.budget = read_seconds(text);
              effort.budget_is_given = true;
            }},
           {"--warmup", "N", "Warm-up calls for each process (default: until times settle)",
            count_into(effort.warmup, 0, max_calls)},
           {"--iterations", "N", "Time this many calls for each case, in place of --time",
            count_into(effort.iterations, 1, max_calls)}}};
}

FlagGroup runtime_flags(RuntimesSettings& settings) {
  const auto take_runtime = [&](std::string text) {
    RuntimeSettings& runtime = take_backend(settings, text, '=', "--runtime", "ort=PATH");
    runtime.library = existing_path("--runtime", text);
  };
  const auto take_option = [&](std::string text) {
    RuntimeSettings& runtime = take_backend(settings, text, ':', "--option", "ort:KEY=VALUE");
    const size_t sign = text.find('=');
    if (sign == std::string::npos || sign == 0) throw BadValue("give it as in ort:KEY=VALUE");
    set_option(runtime, text.substr(0, sign), text.substr(sign + 1));
  };
  return {
      "Runtimes",
      {{"--runtime", "BACKEND=PATH", "Your own build of a runtime: its library, or a folder",
        take_runtime, Repeat::per_key},
       {"--option", "BACKEND:KEY=VALUE", "Pass one of a runtime's own options to it", take_option,
        Repeat::adds},
       {"--op-library", "[BACKEND=]PATH", "A library of custom operators (default back end: ort)",
        [&](Text text) { take_op_library(settings, text); }, Repeat::adds},
       {"--timeout", "SECONDS",
        "End a case whose load or call takes this long (default: 300; compiling: 4 h)",
        [&](Text text) {
          settings.compile_timeout = settings.limits.timeout = read_seconds(text);
        }},
       {"--max-memory", "SIZE",
        "The memory that all cases together may use (default: 80% of what is free)",
        into(settings.limits.memory_bytes, read_bytes)}}};
}

}  // namespace infermeter
