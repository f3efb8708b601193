#include "predict/phones/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "predict/phones/names.hpp"
#include "predict/phones/tflite.hpp"

namespace infermeter {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view format_name = "infermeter-phones";
constexpr size_t validation_numbers = 5;
constexpr double largest_number = 1e18;

std::string head() {
  return fmt::format(
      "{} 1\n"
      "# Written by `infermeter profiles fit-phones`.\n"
      "# From {}.\n"
      "# range TYPE kernels most_flops most_bytes\n"
      "# profile NAME networks mean_error flops_error low_factor high_factor, then prices in ms\n"
      "prices {}\n",
      format_name, phone_credit, join(phone_price_names(), " "));
}

[[noreturn]] void refuse(const std::string& fault) {
  throw InputError(fault + "; write it again with `profiles fit-phones`");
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
  const auto n = numbers_in(words, validation_numbers + phone_price_names().size());
  if (!parse_phone_name(words[1]) || n[3] > 1 || n[4] < 1) {
    refuse("the profile " + quote(words[1]) + " is damaged");
  }
  return {words[1],
          {"", std::llround(n[0]), n[1], n[2], {n[3], n[4]}},
          {n.begin() + validation_numbers, n.end()}};
}

}  // namespace

std::string write_phone_parameters(const PhoneParameters& parameters) {
  std::string text = head();
  for (const std::string& family : parameters.left_out) text += "without " + family + "\n";
  for (const auto& [type, range] : parameters.ranges) {
    text += fmt::format("range {} {} {:.3g} {:.3g}\n", type, range.rows, range.most_flops,
                        range.most_bytes);
  }
  for (const auto& [name, held, prices] : parameters.entries) {
    text += fmt::format("profile {} {} {:.4f} {:.4f} {:.3f} {:.3f}", name, held.count,
                        held.mean_error, held.flops_error, held.factors.low, held.factors.high);
    for (const double price : prices) text += fmt::format(" {:.4g}", price);
    text += "\n";
  }
  return text + "end\n";
}

bool is_phone_parameters(std::string_view text) { return text.starts_with(format_name); }

PhoneParameters parse_phone_parameters(std::string_view text) {
  PhoneParameters parameters;
  Words lines = split(text, "\r\n");
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line[0] == '#'; });
  if (lines.size() < 3 || lines.back() != "end") refuse("it is cut off");
  if (lines[0] != fmt::format("{} 1", format_name) ||
      lines[1] != "prices " + join(phone_price_names(), " ")) {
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

DeviceProfile phone_profile(const PhoneParameters& parameters,
                            const PhoneParameters::Entry& entry) {
  const PhoneSetting phone = parse_phone_name(entry.name).value();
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
      .fit = spread_prices(entry.prices, parameters.ranges, phone.precision),
      .validation = entry.validation};
  setting.validation.basis = "whole models, with one family left out at a time";
  DeviceProfile profile{.name = entry.name,
                        .device = phone.device,
                        .origin = fmt::format("fitted on {}", phone_credit)};
  profile.settings.push_back(std::move(setting));
  return profile;
}

}  // namespace infermeter
