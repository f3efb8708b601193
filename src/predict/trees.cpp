#include "predict/trees.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/lists.hpp"
#include "base/random.hpp"
#include "result/statistics.hpp"

namespace infermeter {
namespace {

constexpr size_t bins = 32;
constexpr size_t least_rows_in_leaf = 24;
constexpr size_t most_trees = 160;
constexpr double learning_rate = 0.1;
// A leaf is pulled towards 0 as if it held this many more rows that need no correction.
constexpr double leaf_prior = 5;

struct Column {
  size_t feature;
  std::vector<double> thresholds;
  std::vector<uint8_t> bin_of_row;
};

// Sizes spread over many powers of ten, so a cut lies at the geometric mean of its neighbours.
Column binned(const Matrix& rows, size_t feature) {
  std::vector<double> sorted = map_list(rows, [&](const auto& row) { return row[feature]; });
  std::ranges::sort(sorted);
  std::vector<double> distinct = sorted;
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  const std::vector<double>& source = distinct.size() <= bins ? distinct : sorted;
  Column column{feature};
  for (size_t cut = 1; cut < bins; ++cut) {
    const double low = source[(cut * source.size() - 1) / bins];
    const auto high = std::ranges::upper_bound(distinct, low);
    if (high == distinct.end()) break;
    const double threshold = static_cast<float>(low > 0 ? std::sqrt(low * *high) : *high / 2);
    if (column.thresholds.empty() || threshold > column.thresholds.back()) {
      column.thresholds.push_back(threshold);
    }
  }
  column.bin_of_row.reserve(rows.size());
  for (const auto& row : rows) {
    const auto bin = std::ranges::lower_bound(column.thresholds, row[feature]);
    column.bin_of_row.push_back(static_cast<uint8_t>(bin - column.thresholds.begin()));
  }
  return column;
}

struct Sum {
  float gradient = 0;
  float weight = 0;

  void add(const Sum& other) {
    gradient += other.gradient;
    weight += other.weight;
  }
  double score() const { return gradient * gradient / (weight + leaf_prior); }
};

struct Cut {
  double score = -1;
  const Column* column = nullptr;
  size_t bin = 0;
};

Cut best_cut(const Column& column, std::span<const Sum> pulls, std::span<const uint8_t> leaf_of_row,
             size_t leaves) {
  std::vector<std::array<Sum, bins>> histograms(leaves);
  const uint8_t* const bin_of_row = column.bin_of_row.data();
  for (size_t row = 0; row < pulls.size(); ++row) {
    histograms.data()[leaf_of_row.data()[row]].data()[bin_of_row[row]].add(pulls.data()[row]);
  }
  std::vector<double> scores(column.thresholds.size());
  for (auto& histogram : histograms) {
    for (size_t bin = 1; bin <= scores.size(); ++bin) histogram[bin].add(histogram[bin - 1]);
    const Sum all = histogram[scores.size()];
    for (size_t bin = 0; bin < scores.size() && all.weight > 0; ++bin) {
      const Sum& left = histogram[bin];
      scores[bin] +=
          left.score() + Sum{all.gradient - left.gradient, all.weight - left.weight}.score();
    }
  }
  const auto best = std::ranges::max_element(scores);
  return {*best, &column, static_cast<size_t>(best - scores.begin())};
}

// Each level chooses among a third of the features, which makes the trees differ and is quicker.
Tree grow(std::vector<const Column*>& columns, std::span<const Sum> pulls, size_t depth,
          std::vector<uint8_t>& leaf_of_row, Random& random) {
  Tree tree;
  std::ranges::fill(leaf_of_row, 0);
  for (size_t level = 0; level < depth; ++level) {
    random.shuffle(columns);
    Cut best;
    for (const Column* column : std::span(columns).first((columns.size() + 2) / 3)) {
      const Cut cut = best_cut(*column, pulls, leaf_of_row, size_t{1} << level);
      if (best.column == nullptr || cut.score > best.score) best = cut;
    }
    tree.splits.push_back({best.column->feature, best.column->thresholds[best.bin]});
    for (size_t row = 0; row < pulls.size(); ++row) {
      leaf_of_row[row] = 2 * leaf_of_row[row] + (best.column->bin_of_row[row] > best.bin ? 1 : 0);
    }
  }
  std::vector<Sum> sums(size_t{1} << depth);
  for (size_t row = 0; row < pulls.size(); ++row) sums[leaf_of_row[row]].add(pulls[row]);
  tree.leaves.reserve(sums.size());
  for (const Sum& sum : sums) {
    // A file keeps four decimals.
    tree.leaves.push_back(
        std::round(1e4 * learning_rate * sum.gradient / (sum.weight + leaf_prior)) / 1e4);
  }
  return tree;
}

}  // namespace

double evaluate(std::span<const Tree> trees, std::span<const double> features) {
  double sum = 0;
  for (const Tree& tree : trees) {
    size_t leaf = 0;
    for (const auto& [feature, threshold] : tree.splits) {
      leaf = 2 * leaf + (features[feature] > threshold ? 1 : 0);
    }
    sum += tree.leaves[leaf];
  }
  return sum;
}

std::vector<Tree> fit_trees(const Matrix& rows, std::span<const double> targets,
                            std::span<const double> weights) {
  if (rows.size() < least_rows_in_leaf) return {};
  std::vector<Column> storage;
  for (size_t feature = 0; feature < rows.front().size(); ++feature) {
    Column column = binned(rows, feature);
    if (!column.thresholds.empty()) storage.push_back(std::move(column));
  }
  if (storage.empty()) return {};
  std::vector<const Column*> columns(storage.size());
  std::ranges::transform(storage, columns.begin(), [](const Column& column) { return &column; });

  const size_t depth = rows.size() < 100 ? 3 : (rows.size() < 400 ? 4 : 5);
  const double mean_weight =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(rows.size());
  std::vector<double> errors(targets.begin(), targets.end());
  std::vector<double> sizes(rows.size());
  std::vector<Sum> pulls(rows.size());
  std::vector<uint8_t> leaf_of_row(rows.size());
  Random random(0);
  std::vector<Tree> trees(std::min(most_trees, 20 + rows.size() / 4));
  for (Tree& tree : trees) {
    std::ranges::transform(errors, sizes.begin(), [](double error) { return std::abs(error); });
    const double limit = std::max(4 * median(sizes), 0.05);
    for (size_t row = 0; row < rows.size(); ++row) {
      const double weight = weights[row] / mean_weight * limit / std::max(sizes[row], limit);
      pulls[row] = {static_cast<float>(weight * errors[row]), static_cast<float>(weight)};
    }
    tree = grow(columns, pulls, depth, leaf_of_row, random);
    for (size_t row = 0; row < rows.size(); ++row) errors[row] -= tree.leaves[leaf_of_row[row]];
  }
  return trees;
}

}  // namespace infermeter
