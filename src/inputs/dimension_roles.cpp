#include "inputs/dimension_roles.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

struct NameRule {
  Role role;
  std::string_view whole_names;
  std::string_view parts;
};

// The first rule that matches wins.
constexpr auto name_rules = std::to_array<NameRule>({
    {Role::batch, "n b bs nb", "batch"},
    {Role::total, "", "total"},
    {Role::past, "", "past cache"},
    {Role::channels, "c ch", "chan"},
    {Role::image, "h w", "height width rows cols"},
    {Role::audio, "", "audio wav samples"},
    {Role::sequence, "t l s", "seq len token time frame step phone"},
    {Role::count, "", "num count box point"},
});

bool holds_any(const std::string& text, std::string_view parts) {
  return !parts.empty() && std::ranges::any_of(split(parts, " "), [&](const auto& part) {
    return contains(text, part);
  });
}

}  // namespace

bool is_placeholder(const std::string& name) {
  const std::string word = lower(trim(name));
  return word.empty() || word == "none" || word == "?" || word == "-1" || word == "*" ||
         word == "null" || word == "unk" || word == "dynamic";
}

bool is_invented(const std::string& name) {
  const std::string word = lower(name);
  return is_placeholder(name) || holds_any(word, "unk_ dynamic_axes dynamicdimension _dim_") ||
         (word.size() > 1 && (word[0] == 's' || word[0] == 'd') && parse_int(word.substr(1)));
}

Role role_by_name(const std::string& name) {
  if (is_invented(name)) return Role::unknown;
  const std::string word = lower(name);
  // Exporters name a mask's length after its parts, as in `past_sequence_length + 1`.
  if (contains(word, "past") && contains(word, "+")) return Role::total;
  for (const NameRule& rule : name_rules) {
    if (has(split(rule.whole_names, " "), word) || holds_any(word, rule.parts)) {
      return rule.role;
    }
  }
  return Role::unknown;
}

Role role_of(const ValueInfo& input, size_t axis) {
  const std::vector<Dimension>& dims = input.dims.value();
  const size_t rank = dims.size();
  const Role named = role_by_name(dims[axis].name);
  const bool sounds = is_floating(input.type) && rank <= 3 && axis + 1 == rank &&
                      holds_any(lower(input.name), "audio wav speech pcm signal input_values");
  if (sounds && (named == Role::unknown || named == Role::sequence)) return Role::audio;
  if (named == Role::image && rank == 5) return Role::volume;
  if (named != Role::unknown && named != Role::batch) return named;

  const auto is_colour = [&](size_t at) { return dims[at].size == 1 || dims[at].size == 3; };
  const bool pixels = is_floating(input.type) || input.type == ElementType::uint8;
  if (pixels && rank >= 4 && axis == 1 && !is_colour(rank - 1)) return Role::channels;
  if (pixels && rank >= 4) return rank == 4 ? Role::image : Role::volume;
  if (pixels && rank == 3 &&
      (dims[0].size == 3 || dims[2].size == 3 || input.type == ElementType::uint8))
    return Role::image;
  return Role::sequence;
}

std::vector<int64_t> realistic_sizes(Role role) {
  static const std::map<Role, std::vector<int64_t>> sizes = {
      {Role::channels, {3, 1, 4}},
      {Role::image, {224, 256, 320, 384, 416, 512, 640, 299, 128, 112, 96, 64, 48, 32, 28}},
      {Role::volume, {64, 32, 16, 96, 112, 128, 224}},
      {Role::audio, {16000, 48000, 4096, 1024, 512}},
      {Role::past, {127, 63, 31, 15, 7}},
      {Role::count, {16, 100, 8, 4, 2}},
  };
  const auto found = sizes.find(role);
  if (found != sizes.end()) return found->second;
  return {128, 64, 256, 512, 32, 77, 16, 8, 1024, 3000, 16000};
}

}  // namespace infermeter
