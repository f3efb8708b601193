#include "inputs/dimensions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/error.hpp"
#include "base/lists.hpp"
#include "base/text.hpp"
#include "graph/core/graph.hpp"

namespace infermeter {
namespace {

// Keys of unnamed dimensions start with this, which no name in a formula does.
constexpr char unnamed = '\0';

// Evaluates a name such as `2*frames + 1`.
std::optional<int64_t> evaluate(const std::string& name, const Guess& sizes) {
  const std::string formula = replace_all(replace_all(name, "_plus_", "+"), "//", "/");
  if (formula.starts_with(unnamed) || formula.find_first_of("+-*/") == std::string::npos)
    return std::nullopt;
  double sum = 0;
  for (const std::string& term : split(replace_all(formula, "-", "+-1*"), "+")) {
    double product = 1;
    for (const std::string& factor : split(replace_all(term, "/", "*/"), "*")) {
      const bool divides = factor.starts_with('/');
      const std::string word(trim(std::string_view(factor).substr(divides ? 1 : 0)));
      const auto value = sizes.contains(word) ? sizes.at(word) : parse_int(word);
      if (!value || (divides && value == 0)) return std::nullopt;
      const auto number = static_cast<double>(*value);
      product = divides ? std::floor(product / number) : product * number;
    }
    sum += product;
  }
  return sum >= 0 && sum <= max_input_elements ? std::optional(static_cast<int64_t>(sum))
                                               : std::nullopt;
}

bool is_divided(Role role) { return role == Role::links || role == Role::packed; }

}  // namespace

Dimensions::Dimensions(std::vector<ValueInfo> inputs, const FeedPlan& plan, const AxisRoles& known)
    : inputs_(std::move(inputs)), own_batch_(plan.batch) {
  for (size_t input = 0; input < inputs_.size(); ++input) {
    batch_axes_.push_back(plan.inputs[input].batch_axis);
    for (size_t axis = 0; axis < inputs_[input].dims->size(); ++axis) {
      if ((*inputs_[input].dims)[axis].size >= 0 || axis == batch_axes_[input]) continue;
      roles_.emplace(key_of(input, axis), role_of(inputs_[input], axis));
      if (known.contains({input, axis})) roles_[key_of(input, axis)] = known.at({input, axis});
    }
  }
  for (size_t input = 0; input < inputs_.size(); ++input) {
    if (plan.inputs[input].growth) roles_[key_of(input, 0)] = Role::batch;
  }
  tell_new_tokens_from_context();
}

// A decoder with a cache takes one new token. A sequence that goes with neither the tokens nor the
// cache is something that it attends to, such as an encoder's result.
void Dimensions::tell_new_tokens_from_context() {
  if (!has(std::views::values(roles_), Role::past)) return;
  std::set<std::string> of_tokens;
  for (size_t input = 0; input < inputs_.size(); ++input) {
    const ValueInfo& value = inputs_[input];
    const bool is_tokens = is_integer(value.type) ? !has_word(value.name, "mask encoder src source")
                                                  : has_word(value.name, "embeds") &&
                                                        has_word(value.name, "input inputs");
    for (size_t axis = 0; is_tokens && axis < value.dims->size(); ++axis) {
      if (axis != batch_axes_[input]) of_tokens.insert(key_of(input, axis));
    }
  }
  for (auto& [key, role] : roles_) {
    if (role == Role::sequence && !of_tokens.empty() && !of_tokens.contains(key))
      role = Role::context;
  }
}

std::string Dimensions::key_of(size_t input, size_t axis) const {
  const std::string& name = (*inputs_[input].dims)[axis].name;
  return is_placeholder(name) ? fmt::format("{}{}.{}", unnamed, input, axis) : name;
}

void Dimensions::set_named(const std::string& name, int64_t size) {
  for (size_t input = 0; input < inputs_.size(); ++input) {
    for (size_t axis = 0; axis < inputs_[input].dims->size(); ++axis) {
      const Dimension& dim = (*inputs_[input].dims)[axis];
      if (dim.size < 0 && dim.name == name) set_size(input, axis, size, "--dim", BatchClaim::firm);
    }
  }
}

void Dimensions::set_shape(size_t input, const Shape& shape, const std::string& source,
                           BatchClaim claim) {
  const ValueInfo& value = inputs_[input];
  const Shape declared = declared_shape(value);
  bool fits = shape.size() == declared.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = shape[axis] < 0 || declared[axis] < 0 || shape[axis] == declared[axis] ||
           axis == batch_axes_[input];
  }
  if (!fits) {
    throw InputError(fmt::format("{} gives {} the shape {}, but the model takes {}", source,
                                 quote(value.name), format_shape(shape),
                                 printable(format_dims(value))));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0 && (declared[axis] < 0 || axis == batch_axes_[input])) {
      set_size(input, axis, shape[axis], source, claim);
    }
  }
}

void Dimensions::set_size(size_t input, size_t axis, int64_t size, const std::string& source,
                          BatchClaim claim) {
  const bool is_batch = axis == batch_axes_[input];
  if (is_batch && size == 0) {
    throw InputError(fmt::format("{} gives {} a batch of 0", source, quote(inputs_[input].name)));
  }
  if (is_batch && claim == BatchClaim::weak) weak_batch_ = std::max(size, weak_batch_.value_or(0));
  if (is_batch && claim != BatchClaim::firm) return;
  if (is_batch && !batch_) batch_ = {size, source};
  const Setting& setting =
      is_batch ? *batch_
               : settings_.emplace(key_of(input, axis), Setting{size, source}).first->second;
  if (setting.size == size) return;
  throw InputError(fmt::format("{} gives axis {} of {} the size {}, but {} makes that dimension {}",
                               source, axis, quote(inputs_[input].name), size, setting.source,
                               setting.size));
}

Shape Dimensions::known_shape(size_t input) const {
  Shape shape = declared_shape(inputs_[input]);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto setting = settings_.find(key_of(input, axis));
    if (shape[axis] < 0 && setting != settings_.end()) shape[axis] = setting->second.size;
    if (axis == batch_axes_[input]) shape[axis] = -1;
  }
  return shape;
}

std::optional<int64_t> Dimensions::size_with_role(Role role, const Guess& sizes) const {
  for (const auto& [key, size] : sizes) {
    if (roles_.at(key) == role) return size;
  }
  return std::nullopt;
}

std::optional<int64_t> Dimensions::derived_size(const std::string& key, const Guess& sizes) const {
  const auto past = size_with_role(Role::past, sizes);
  const auto sequence = size_with_role(Role::sequence, sizes);
  if (roles_.at(key) == Role::total && (past || sequence))
    return past.value_or(0) + sequence.value_or(1);
  return evaluate(key, sizes);
}

std::map<std::string, Role> Dimensions::open_roles() const {
  Guess any;
  for (const auto& entry : roles_) any[entry.first] = 1;
  std::map<std::string, Role> open = roles_;
  std::erase_if(open, [&](const auto& entry) {
    return entry.second == Role::batch || settings_.contains(entry.first) ||
           derived_size(entry.first, any);
  });
  return open;
}

Guess Dimensions::first_guess() const {
  Guess given;
  for (const auto& [key, setting] : settings_) given[key] = setting.size;
  const bool decodes =
      std::ranges::any_of(roles_, [](const auto& entry) { return entry.second == Role::past; });
  Guess guess;
  for (const auto& [key, role] : open_roles()) {
    // A model with a cache of past steps is run for one new token at a time.
    int64_t usual = decodes && role == Role::sequence ? 1 : realistic_sizes(role).front();
    // What is divided among the samples is guessed for one of them.
    if (is_divided(role) && has(std::views::values(roles_), Role::batch))
      usual = realistic_sizes(Role::sequence).front();
    // Exporters often fail to link dimensions that must agree, so follow one that the user gave.
    guess[key] = size_with_role(role, given).value_or(usual);
  }
  return guess;
}

void Dimensions::fill_in(const Guess& guess, FeedPlan& plan) const {
  Guess sizes = guess;
  for (const auto& [key, setting] : settings_) sizes[key] = setting.size;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    InputPlan& input = plan.inputs[index];
    input.shape = known_shape(index);
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      if (axis == input.batch_axis) input.shape[axis] = plan.batch;
      if (input.shape[axis] >= 0) continue;
      const std::string key = key_of(index, axis);
      input.shape[axis] =
          guess.contains(key) ? guess.at(key) : derived_size(key, sizes).value_or(1);
      input.shape_guessed =
          input.shape_guessed || (!guess.empty() && roles_.at(key) != Role::batch);
    }
  }
  grow_with_batch(guess, plan);
}

// Each sample brings its own part of a guessed axis that an offset table divides among them.
void Dimensions::grow_with_batch(const Guess& guess, FeedPlan& plan) const {
  bool has_growth = false;
  for (InputPlan& input : plan.inputs) {
    if (!input.offsets || !input.growth) continue;
    input.shape.front() = plan.batch + input.growth->extra;
    has_growth = true;
  }
  for (size_t index = 0; index < inputs_.size() && has_growth; ++index) {
    InputPlan& input = plan.inputs[index];
    for (size_t axis = 0; axis < input.shape.size(); ++axis) {
      const std::string key = key_of(index, axis);
      if (guess.contains(key) && is_divided(roles_.at(key))) input.growth = {axis, guess.at(key)};
    }
  }
}

}  // namespace infermeter
