#include "inputs/dimension_roles.hpp"

#include <algorithm>
#include <array>
#include <cctype>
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
    {Role::links, "", "edge nnz nonzero indices bond"},
    {Role::boxes, "", "box roi detection object proposal keypoint landmark"},
    {Role::items, "", "node point vert atom particle pts voxel pillar"},
    {Role::total, "", "total"},
    {Role::past, "", "past cache"},
    {Role::channels, "c ch", "chan"},
    {Role::image, "h w", "height width rows cols"},
    {Role::audio, "", "audio wav samples"},
    {Role::sequence, "t l s", "seq len token time frame step phone"},
    {Role::count, "", "num count head"},
});

bool holds_any(const std::string& text, std::string_view parts) {
  return !parts.empty() && std::ranges::any_of(split(parts, " "), [&](const auto& part) {
    return contains(text, part);
  });
}

std::vector<std::string> words_of(const std::string& name) {
  std::string spaced;
  unsigned char last = 0;
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(last) != 0) spaced += ' ';
    spaced += std::isalpha(c) != 0 ? static_cast<char>(c) : ' ';
    last = c;
  }
  std::vector<std::string> words = split(lower(spaced), " ");
  std::erase(words, "");
  return words;
}

bool is_of_encoder(const std::string& name) {
  return has_word(name, "encoder enc cross memory source src context");
}

// As in `kv_cache_dim` or `head_size`, where the other words must not decide.
bool is_width_name(const std::string& word) {
  return !holds_any(word, "batch chan seq len time frame step token past height width") &&
         (word.ends_with("dim") || holds_any(word,
                                             "head_size per_head hidden_size embed_size "
                                             "embedding_size feature_size d_model d_kv d_head"));
}

// A cache of keys or values ends in heads, steps and the size of a head.
Role role_in_cache(const ValueInfo& input, size_t axis) {
  const size_t rank = input.dims->size();
  const auto is_past = [](const Dimension& dim) { return role_by_name(dim.name) == Role::past; };
  const bool names_steps = std::ranges::any_of(*input.dims, is_past);
  if (rank < 4 || axis + 3 < rank || !(names_steps || has_word(input.name, "past pkv kv")))
    return Role::unknown;
  if (axis + 3 == rank) return Role::count;
  return axis + 1 == rank || names_steps ? Role::width : Role::past;
}

}  // namespace

bool has_word(const std::string& name, std::string_view words) {
  const std::vector<std::string> wanted = split(words, " ");
  return std::ranges::any_of(words_of(name), [&](const auto& word) { return has(wanted, word); });
}

int64_t shared_words(const std::string& a, const std::string& b) {
  const std::vector<std::string> others = words_of(b);
  return std::ranges::count_if(words_of(a), [&](const auto& word) { return has(others, word); });
}

bool is_length_name(const std::string& name) {
  const auto is_length = [](const std::string& word) {
    return std::ranges::any_of(std::array{"len", "lens", "length", "lengths"},
                               [&](const char* end) { return word.ends_with(end); });
  };
  const bool counts =
      has_word(name, "n num valid count counts") &&
      has_word(name, "frames frame tokens token samples points nodes voxels pillars words valid");
  return counts ||
         (std::ranges::any_of(words_of(name), is_length) && !has_word(name, "scale penalty"));
}

bool says_batch(const Dimension& dim) { return dim.size < 0 && contains(lower(dim.name), "batch"); }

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
  if (is_width_name(word)) return Role::width;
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
  const Role spelt = role_by_name(dims[axis].name);
  const Role named = spelt == Role::unknown ? role_in_cache(input, axis) : spelt;
  const bool is_steps = named == Role::sequence || named == Role::past;
  if (is_steps && (is_of_encoder(dims[axis].name) ||
                   (named == Role::past && is_of_encoder(input.name) && spelt != Role::past)))
    return Role::context;
  // Points in the plane are a few prompts, and no cloud.
  if (named == Role::items && axis > 0 && dims.back().size == 2) return Role::count;
  // With more rows than sound has channels, it is a spectrogram.
  const bool has_bands = rank == 3 && dims[1].size > 8;
  const bool sounds = is_floating(input.type) && rank <= 3 && !has_bands && axis + 1 == rank &&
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
      {Role::width, {64, 128, 80, 96, 32, 256, 16, 8, 48, 40, 112, 160, 192, 384, 512, 768, 1024}},
      {Role::count, {16, 100, 8, 4, 2, 12, 32}},
      {Role::boxes, {16, 100, 8, 4, 2}},
      {Role::items, {1024, 4096, 256, 64, 16}},
      {Role::links, {4096, 1024, 256, 64, 16}},
      {Role::packed, {512, 4096, 1024, 128}},
      {Role::parts, {32, 16, 8, 2}},
  };
  const auto found = sizes.find(role);
  if (found != sizes.end()) return found->second;
  return {128, 64, 256, 512, 32, 77, 16, 8, 1024, 3000, 16000};
}

}  // namespace infermeter
