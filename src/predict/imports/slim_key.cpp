#include "predict/imports/slim_key.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

using Fields = std::map<std::string, std::string>;

bool is_name(std::string_view word) {
  return !word.empty() && std::isalpha(static_cast<unsigned char>(word[0])) != 0 &&
         std::ranges::all_of(word, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

// Splits at the spaces that are outside brackets.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  std::string closers;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[') closers += c == '(' ? ')' : ']';
    if (c == ')' || c == ']') {
      // PaddleSlim ends a pool's key with a stray one.
      if (closers.empty() && c == ')' && at + 1 == text.size()) break;
      if (!closers.ends_with(c)) throw InputError("its brackets do not match");
      closers.pop_back();
    }
    if (c != ' ' || !closers.empty()) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (!closers.empty()) throw InputError("its brackets do not match");
  return words;
}

// Removes a field of one shape, or of several that are run together.
std::vector<Shape> take_shapes(Fields& fields, const std::string& name) {
  const auto field = fields.extract(name);
  if (!field) return {};
  std::string_view rest = field.mapped();
  if (rest.starts_with("[(") && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
  std::vector<Shape> shapes;
  while (!rest.empty()) {
    const size_t end = std::min(rest.find_first_of(")]"), rest.size() - 1) + 1;
    const bool bracketed = rest.starts_with('(') || rest.starts_with('[');
    const auto shape = bracketed ? parse_shape(rest.substr(0, end)) : std::nullopt;
    if (!shape) throw InputError("its " + quote(name) + " is not a shape");
    check_shape_limits(*shape, "its " + quote(name));
    shapes.push_back(*shape);
    rest.remove_prefix(std::min(rest.find_first_not_of(", ", end), rest.size()));
  }
  return shapes;
}

std::optional<Shape> take_shape(Fields& fields, const std::string& name) {
  const std::vector<Shape> shapes = take_shapes(fields, name);
  if (shapes.size() > 1) throw InputError("its " + quote(name) + " is more than one shape");
  return shapes.empty() ? std::nullopt : std::optional(shapes.front());
}

Precision precision_of(const SlimKey& key) {
  const auto bits = key.number("bit_length");
  if (!key.fields.contains("bit_length"))
    return key.number("quant") == 1.0 ? Precision::int8 : Precision::fp32;
  if (bits == 8.0) return Precision::int8;
  if (bits == 16.0) return Precision::fp16;
  if (bits == 32.0) return Precision::fp32;
  throw InputError("its 'bit_length' is not 8, 16 or None");
}

void require_count(const SlimKey& key, const std::string& name, double least) {
  const double value = key.number(name).value_or(-1);
  if (value < least || value > INT32_MAX || value != std::floor(value))
    throw InputError("its " + quote(name) + " is missing or out of range");
}

void check_complete(const SlimKey& key) {
  const bool convolves = contains(key.type, "conv2d");
  const bool pools = contains(key.type, "pool2d");
  const bool has_operand = key.inputs.size() == 1 && key.inputs[0].size() == 4;
  // A sparse convolution's key can have an empty shape for its input.
  if ((convolves || pools) &&
      ((!has_operand && key.type != "sparse_conv2d") || key.output.value_or(Shape{}).size() != 4)) {
    throw InputError("it lacks an 'in' or an 'out' of four sizes");
  }
  if (convolves) {
    if (key.weight.value_or(Shape{}).size() != 4)
      throw InputError("it lacks a 'weight' of four sizes");
    for (const char* name : {"stride", "group", "dilation"}) require_count(key, name, 1);
    require_count(key, "pad", 0);
  } else if (pools) {
    for (const char* name : {"stride", "kernel", "pad", "flag_global"}) require_count(key, name, 0);
    if (!key.fields.contains("type")) throw InputError("it lacks a 'type'");
  }
  const bool needs_no_input = key.type == "fill_constant" || key.type == "range" ||
                              key.type == "cast" || contains(key.type, "expand") ||
                              key.fields.contains("shape");
  if (key.inputs.empty() && !needs_no_input) throw InputError("it gives no input shape");
}

}  // namespace

std::vector<double> SlimKey::numbers(const std::string& name) const {
  if (!fields.contains(name)) return {};
  const std::string& text = fields.at(name);
  if (text == "True" || text == "False") return {text == "True" ? 1.0 : 0.0};
  std::vector<double> all;
  for (const std::string& part : split(text, "[](), x")) {
    if (part.empty()) continue;
    if (!std::isfinite(all.emplace_back(parse_double(part).value_or(NAN)))) return {};
  }
  return all;
}

std::optional<double> SlimKey::number(const std::string& name) const {
  const std::vector<double> all = numbers(name);
  return all.empty() ? std::nullopt : std::optional(all.front());
}

SlimKey parse_slim_key(std::string_view text) {
  const std::vector<std::string> words = words_of(trim(text));
  SlimKey key{words.front()};
  if (!is_name(key.type)) throw InputError("it does not start with an operator's type");
  for (size_t i = 1; i < words.size() && !words[i].empty(); ++i) {
    const size_t equals = words[i].find('=');
    const std::string name = words[i].substr(0, equals);
    if (!is_name(name) || name.size() + 1 >= words[i].size())
      throw InputError(quote(words[i]) + " is not name=value");
    if (!key.fields.emplace(name, words[i].substr(equals + 1)).second)
      throw InputError("it gives " + quote(name) + " twice");
  }
  const bool states_precision = key.fields.contains("quant") || key.fields.contains("bit_length");
  std::erase_if(key.fields, [](const auto& field) { return field.second == "None"; });
  if (states_precision || contains(key.type, "conv2d")) key.precision = precision_of(key);
  for (const char* name : {"quant", "bit_length"}) key.fields.erase(name);
  for (const char* name : {"in", "X", "Y", "boxs", "scores"}) {
    for (Shape& shape : take_shapes(key.fields, name)) key.inputs.push_back(std::move(shape));
  }
  key.weight = take_shape(key.fields, "weight");
  key.output = take_shape(key.fields, "out");
  check_complete(key);
  return key;
}

}  // namespace infermeter
