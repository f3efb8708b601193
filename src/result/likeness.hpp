#pragma once

// How like the reference's a model's answers are, by measures that need no labels.

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace infermeter {

/// Each is that of the worst output, and is missing where it has no meaning. The same struct holds
/// the limits on them.
struct Likeness {
  std::optional<double> cosine{};      ///< of the worst sample
  std::optional<double> agreement{};   ///< the share of equal top choices
  std::optional<double> kl{};          ///< the mean divergence from the reference, in nats
  std::optional<double> neighbours{};  ///< the share of each sample's nearest ten that is kept
  std::optional<double> boxes{};       ///< the share of the reference's that is found again

  bool operator==(const Likeness&) const = default;
  bool empty() const { return *this == Likeness{}; }
};

struct LikenessMeasure {
  std::string_view name;
  std::optional<double> Likeness::* member;
  bool is_loss;            ///< whether less is better
  std::string_view needs;  ///< what it has no meaning without

  /// `--min-cosine`.
  std::string flag() const;
};

std::span<const LikenessMeasure> likeness_measures();

/// Of each measure, the worse value, or the only one.
Likeness worse_of(const Likeness& a, const Likeness& b);
/// `cosine 0.9991, kl 0.0012`.
std::string describe(const Likeness& likeness);

/// The first limit that is passed, as in `its cosine is 0.98, and --min-cosine is 0.99`.
std::optional<std::string> find_shortfall(const Likeness& found, const Likeness& limits);
/// The first limit on a measure that is missing, with what that needs.
std::optional<std::string> find_unchecked_limit(const Likeness& found, const Likeness& limits);

}  // namespace infermeter
