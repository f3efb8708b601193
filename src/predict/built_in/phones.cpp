#include "predict/built_in/phones.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "predict/built_in/files.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

constexpr size_t validation_numbers = 5;
constexpr double largest_number = 1e18;

[[noreturn]] void refuse(const std::string& fault) {
  throw InputError(fault + "; write it again with fit-profiles");
}

// What follows a line's kind and name.
std::vector<double> numbers_in(const Words& words, size_t count) {
  if (words.size() != count + 2) refuse("a line of " + quote(words[0]) + " has a wrong length");
  std::vector<double> numbers;
  for (const std::string& word : std::span(words).subspan(2)) {
    numbers.push_back(parse_double(word).value_or(-1));
    if (std::isnan(numbers.back()) || numbers.back() < 0 || numbers.back() > largest_number) {
      refuse(quote(word) + " is not a figure that it can hold");
    }
  }
  return numbers;
}

PhoneParameters::Entry read_entry(const Words& words) {
  const auto n = numbers_in(words, validation_numbers + phone_prices().names().size());
  if (!parse_phone_name(words[1]) || n[3] > 1 || n[4] < 1) {
    refuse("the profile " + quote(words[1]) + " is damaged");
  }
  return {words[1],
          {"", std::llround(n[0]), n[1], n[2], {n[3], n[4]}},
          {n.begin() + validation_numbers, n.end()}};
}

// What TFLite's converter fuses, and for a GPU what its delegate then links.
FusionRules tflite_rules(bool is_gpu) {
  FusionRules rules = usual_fusion_rules();
  // TFLite has no Swish or Mish. Sums, products and pools have an activation of their own.
  rules["whole Swish"] = rules["whole Mish"] = false;
  rules["absorbed clamp sole"] = true;
  // A quantised model is taken to be so throughout, as those that were measured were.
  rules["absorbed quantise"] = rules["absorbed DequantizeLinear"] = true;
  for (const std::string next : {"Conv", "MaxPool", "AveragePool"}) {
    for (const std::string part : {"inner", "outer"}) {
      rules[join({"absorbed Pad plain", part, next}, " ")] = true;
    }
  }
  if (!is_gpu) return rules;
  // The delegate links what works on single elements to the kernel that made the operand.
  for (const std::string kind : {"linear", "activation", "binary"}) {
    rules["absorbed " + kind + " sole"] = true;
  }
  // A gate's kernel, with its one value for each channel, cannot write the image that it scales.
  for (const std::string host : {"product", "other"}) {
    for (const Broadcast way : {along_runs, across_runs}) {
      rules["absorbed binary sole " + host + " fp32 v" + std::to_string(way)] = false;
    }
  }
  return rules;
}

struct Phone {
  std::string_view word;
  std::string_view title;
  std::string_view gpu;
};

constexpr auto phones = std::to_array<Phone>({
    {"pixel4", "Pixel 4 (Snapdragon 855)", "Adreno 640 GPU"},
    {"s10", "Galaxy S10 (Exynos 9820)", "Mali-G76 GPU"},
    {"mi8se", "Mi 8 SE (Snapdragon 710)", "Adreno 616 GPU"},
    {"a03s", "Galaxy A03s (Helio P35)", "PowerVR GPU"},
    {"iphone7", "iPhone 7 (A10)", "GPU"},
    {"iphonexs", "iPhone XS (A12)", "GPU"},
});

bool is_word(const std::string& text) {
  return !text.empty() &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string::npos;
}

}  // namespace

std::optional<PhoneSetting> parse_phone_name(const std::string& name) {
  const std::vector<std::string> words = split(name, "-");
  if (words.size() != 3 || !std::ranges::all_of(words, is_word) ||
      (words[2] != "fp32" && words[2] != "int8")) {
    return std::nullopt;
  }
  const auto known = std::ranges::find(phones, words[0], &Phone::word);
  const Phone phone = known != phones.end() ? *known : Phone{words[0], words[0], "GPU"};
  if (words[1] == "gpu") {
    return PhoneSetting{fmt::format("{}, {}", phone.title, phone.gpu), parse_precision(words[2]),
                        true};
  }
  std::vector<std::string> clusters;
  int64_t threads = 0;
  for (std::string_view rest = words[1]; !rest.empty();) {
    const std::string_view cluster = rest.substr(0, rest.find_first_of("0123456789", 1));
    if (cluster.size() < 2 || cluster[0] < '1' || cluster[0] > '9') return std::nullopt;
    threads += cluster[0] - '0';
    clusters.push_back(fmt::format("{} {}", cluster[0], cluster.substr(1)));
    rest.remove_prefix(cluster.size());
  }
  const std::string_view noun = clusters.size() > 1 ? "" : (threads > 1 ? " cores" : " core");
  return PhoneSetting{fmt::format("{}, {}{}", phone.title, join(clusters, " + "), noun),
                      parse_precision(words[2]), false, threads};
}

PhoneParameters parse_phone_parameters(std::string_view text) {
  PhoneParameters parameters;
  Words lines = split(text, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line[0] == '#'; });
  if (lines.size() < 3 || lines.back() != "end") refuse("it is cut off");
  if (lines[0] != fmt::format("{} 1", phone_format) ||
      lines[1] != "prices " + join(phone_prices().names(), " ")) {
    refuse("another version of infermeter wrote it");
  }
  for (const std::string& line : std::span(lines).subspan(2, lines.size() - 3)) {
    const Words words = split(line, " ");
    if (words[0] == "without" && words.size() == 2) {
      parameters.left_out.push_back(printable(words[1]));
    } else if (words[0] == "range") {
      const std::vector<double> n = numbers_in(words, 3);
      parameters.ranges[words[1]] = {{}, {}, std::llround(n[0]), n[1], n[2]};
    } else if (words[0] == "profile") {
      parameters.entries.push_back(read_entry(words));
    } else {
      refuse("the line " + quote(line) + " is not understood");
    }
  }
  if (parameters.entries.empty()) refuse("it holds no profile");
  return parameters;
}

const PhoneParameters& built_in_phones() {
  static const auto parameters = parse_phone_parameters(built_in_files().at("phones.txt"));
  return parameters;
}

DeviceProfile phone_profile(const PhoneParameters& parameters,
                            const PhoneParameters::Entry& entry) {
  const PhoneSetting phone = parse_phone_name(entry.name).value();
  // Prices and ranges are for the bytes of float32.
  const double shrinkage = phone.precision == Precision::int8 ? 4 : 1;
  Setting setting{
      .backend = "tflite",
      .device = phone.is_gpu ? "gpu" : "cpu",
      .precision = phone.precision,
      .threads = phone.threads,
      .scope = fmt::format("{} CNNs at batch 1", entry.validation.count) +
               (parameters.left_out.empty() ? "" : ", without " + join(parameters.left_out, ", ")),
      .conversion = Conversion::all,
      .knows_only_cnns = true,
      .rules = tflite_rules(phone.is_gpu),
      .fit = phone_prices().spread(entry.prices, parameters.ranges, phone.precision, shrinkage),
      .validation = entry.validation};
  setting.validation.basis = "whole models, with one family left out at a time";
  DeviceProfile profile{.name = entry.name,
                        .device = phone.device,
                        .origin = fmt::format("fitted on {}", phone_credit)};
  profile.settings.push_back(std::move(setting));
  return profile;
}

}  // namespace infermeter
