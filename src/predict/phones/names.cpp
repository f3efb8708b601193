#include "predict/phones/names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace infermeter {
namespace {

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

}  // namespace infermeter
