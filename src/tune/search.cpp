#include "tune/search.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace infermeter {
namespace {

// Sums in another order differ by about 1e-6.
constexpr double rounding_error = 1e-5;
// Labels that the model mostly misses may not be its own, and then no change would lose on them.
constexpr double least_telling_top1 = 0.5;

bool is_like_baseline(const Search& search, size_t row) {
  return search.baseline &&
         computes_alike(search.rows[row].point, search.rows[*search.baseline].point);
}

bool may_answer_otherwise(const Search& search, size_t row) {
  const Record& record = search.rows[row];
  const bool is_exact = !record.conversion && !record.point.gpu_flags.contains("--tf32") &&
                        record.error && record.error->rel_l2 <= rounding_error;
  return !is_exact && !is_like_baseline(search, row);
}

bool lacks_accuracy(const Search& search, size_t row) {
  return search.criteria.max_drop && !search.rows[row].accuracy &&
         (!search.criteria.scores_calibration || may_answer_otherwise(search, row));
}

bool lacks_agreement(const Search& search, size_t row) {
  if (!search.criteria.min_agreement || search.agreements.contains(row)) return false;
  if (search.criteria.agreement_backs_labels && search.baseline) {
    const auto& accuracy = search.rows[*search.baseline].accuracy;
    if (accuracy && accuracy->top1() >= least_telling_top1) return false;
  }
  return may_answer_otherwise(search, row);
}

}  // namespace

std::optional<std::string> Search::objection(size_t row) const {
  if (auto why = criteria.objection(rows[row], baseline ? &rows[*baseline] : nullptr)) return why;
  const auto found = agreements.find(row);
  if (found == agreements.end() || found->second.share() >= *criteria.min_agreement - 1e-12)
    return std::nullopt;
  const Agreement& agreement = found->second;
  return fmt::format("it keeps {} of the {} in output {} on {}, and --min-agreement is {:g}%",
                     agreement.kept, plural(agreement.choices, "top choice"),
                     quote(agreement.output), agreement.samples, 100 * *criteria.min_agreement);
}

bool Search::needs_judging(size_t row) const {
  return !is_like_baseline(*this, row) &&
         (lacks_accuracy(*this, row) || lacks_agreement(*this, row));
}

bool Search::judge(size_t row, std::optional<double> share) {
  const auto allowed = [&] { return share ? std::optional(left_until(*share)) : std::nullopt; };
  const auto give_up = [&] {
    unjudged.insert(row);
    return false;
  };
  if (is_measured(row) && lacks_accuracy(*this, row)) {
    if (baseline && row != baseline && is_measured(*baseline) && !rows[*baseline].accuracy)
      hooks.score(*baseline, std::nullopt);
    if (!hooks.score(row, allowed())) return give_up();
  }
  if (is_measured(row) && !objection(row) && lacks_agreement(*this, row)) {
    const std::optional<Agreement> agreement = hooks.compare(row, allowed());
    if (!agreement) return give_up();
    agreements[row] = *agreement;
  }
  unjudged.erase(row);
  return true;
}

}  // namespace infermeter
