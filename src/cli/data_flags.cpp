#include <algorithm>
#include <cmath>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "cli/flags.hpp"
#include "cli/values.hpp"
#include "graph/precision/int8.hpp"

namespace infermeter {
namespace {

double read_least_share(Text text) {
  const double share = parse_double(text) == 1 ? 1 : read_share(text);
  if (share > 1) throw BadValue("give a share from 0 to 100%, such as 95%");
  return share;
}

double read_nats(Text text) {
  const double nats = parse_double(text).value_or(-1);
  if (!std::isfinite(nats) || nats < 0) throw BadValue("give a number such as 0.01");
  return nats;
}

// Takes 1/255 as well as 0.0039.
double read_number(Text text) {
  const auto parts = split(text, "/");
  const double number = parse_double(parts.front()).value_or(NAN) /
                        (parts.size() == 1 ? 1 : parse_double(parts.back()).value_or(NAN));
  if (parts.size() > 2 || !std::isfinite(number))
    throw BadValue("give a number such as 0.5 or 1/255");
  return number;
}

std::vector<double> read_numbers(Text list) { return map_list(split(list, ","), read_number); }

Shape read_image_size(Text text) {
  constexpr int64_t largest_side = 16384;
  const Shape size = parse_shape(text).value_or(Shape{});
  const auto is_side = [](int64_t side) { return side > 0 && side <= largest_side; };
  if (size.empty() || size.size() > 2 || !std::ranges::all_of(size, is_side)) {
    throw BadValue("give a side such as 224, or a height and a width such as 480x640");
  }
  return size;
}

double read_percentile(Text text) {
  const double percentile = parse_double(text).value_or(0);
  if (!(percentile > 50) || percentile > 100) {
    throw BadValue("give one above 50 and up to 100, such as 99.99");
  }
  return percentile;
}

}  // namespace

FlagGroup data_flags(SweepOptions& sweep) {
  // Data to score on and data to calibrate on are read alike.
  const auto on_both = [&sweep](auto set) {
    return [&sweep, set](Text text) {
      set(sweep.data, text);
      set(sweep.precision.calibration, text);
    };
  };
  using Data = DataRequest&;
  const auto take_state = [&sweep](Text text) {
    const auto [input, output] = read_named(text, "state=state_out");
    sweep.state[input] = output;
  };
  return {
      "Data (a value becomes (x * scale - mean) / std)",
      {{"--scale", "X", "Multiply the data's values by this, such as 1/255",
        on_both([](Data r, Text text) { r.preparation.scale = read_number(text); })},
       {"--mean", "LIST", "Then subtract this: one value, or one for each channel",
        on_both([](Data r, Text text) { r.preparation.mean = read_numbers(text); })},
       {"--std", "LIST", "Then divide by this: one value, or one for each channel",
        on_both([](Data r, Text text) { r.preparation.deviation = read_numbers(text); })},
       {"--resize", "N|HxW", "Resize images to this shorter side, or to this height and width",
        on_both([](Data r, Text text) { r.preparation.resize = read_image_size(text); })},
       {"--crop", "N|HxW", "Cut this size from the centre of each image, after resizing",
        on_both([](Data r, Text text) { r.preparation.crop = read_image_size(text); })},
       {"--bgr", "", "The model takes an image's blue channel first",
        on_both([](Data r, Text) { r.preparation.bgr = true; })},
       {"--layout", "chw|hwc",
        "Whether channels come first or last, if the input's shape does not show it",
        on_both([](Data r, Text text) {
          r.preparation.layout = read_choice("--layout", text, "chw,hwc");
        })},
       {"--pixel-bits", "8|16", "Whether white is 255 or 65535, before --scale",
        on_both([](Data r, Text text) {
          r.preparation.pixel_bits = *parse_int(read_choice("--pixel-bits", text, "8,16"));
        })},
       {"--background", "COLOUR",
        "The colour behind transparent pixels: white (the default) or black",
        on_both([](Data r, Text text) {
          r.preparation.background = read_choice("--background", text, "white,black");
        })},
       {"--classes", "FILE", "Class names in the model's order, one a line",
        on_both([](Data r, Text text) { r.classes = text; })},
       {"--label-column", "TITLE|N", "The column, or the array, that holds the labels",
        on_both([](Data r, Text text) { r.label_column = text; })},
       {"--scores", "OUTPUT", "The output that holds the classes (default: the model's own answer)",
        into(sweep.precision.scores)},
       {"--state", "IN=OUT", "Feed an output back as the next call's input, from zeros", take_state,
        Repeat::per_name}}};
}

FlagGroup precision_flags(PrecisionOptions& options) {
  Likeness& limits = options.likeness_limits;
  return {
      "Precision",
      {{"--calibration-data", "FILE", "Real samples, which calibrate int8 and check any conversion",
        into(options.calibration.data)},
       {"--calibration-labels", "FILE", "The labels of the calibration data, for --max-drop",
        into(options.calibration.labels)},
       {"--calibration-samples", "N", "How many calibration samples to use (default: up to 1000)",
        count_into(options.calibration_samples, 1, INT32_MAX)},
       {"--calibration", "METHOD",
        "How int8's ranges are found: minmax, percentile, entropy, or auto (the default), which "
        "takes the best of those",
        choice_into(options.method.name, "--calibration",
                    "auto," + std::string(calibration_methods))},
       {"--percentile", "P", "The percentile for `--calibration percentile` (default: 99.999)",
        into(options.method.percentile, read_percentile)},
       {"--int8", "KIND",
        "The kind of int8: static, dynamic, or auto (the default), which is dynamic for matrix "
        "products",
        choice_into(options.int8_kind, "--int8", int8_kinds)},
       {"--instruction-set", "NAME",
        "Narrow int8 to one kind of CPU: vnni or arm (default: avx2, which suits all)",
        choice_into(options.instruction_set, "--instruction-set", instruction_sets)},
       {"--strict-precision", "", "Convert all that can be, even where it gains nothing",
        turn_on(options.strict)},
       {"--keep-fp32", "NODE|OP", "Leave a node, or all of an operator, in fp32",
        onto(options.keep), Repeat::adds},
       {"--max-error", "E",
        "The limit on the outputs' relative error; nodes stay in fp32 to meet it",
        into(options.max_error, read_share)},
       {"--max-drop", "0.5%",
        "The top-1 accuracy that may be lost on the calibration data; nodes stay in fp32 to meet "
        "it",
        into(options.max_drop, read_share)},
       {"--min-cosine", "C", "The least cosine between any sample's outputs and the original's",
        into(limits.cosine, read_least_share)},
       {"--min-agreement", "99%", "The least share of the original's top choices to keep",
        into(limits.agreement, read_least_share)},
       {"--max-kl", "NATS", "The limit on the mean KL divergence from the original's scores",
        into(limits.kl, read_nats)},
       {"--min-neighbours", "95%", "The least share of each embedding's ten nearest to keep",
        into(limits.neighbours, read_least_share)},
       {"--min-boxes", "95%", "The least share of the original's boxes to find again",
        into(limits.boxes, read_least_share)},
       {"--output-names", "A,B",
        "The outputs that the error and these budgets are on (default: all)",
        [&options](Text list) {
          for (const std::string& name : split(list, ",")) options.output_names.insert(name);
        },
        Repeat::adds}}};
}

}  // namespace infermeter
