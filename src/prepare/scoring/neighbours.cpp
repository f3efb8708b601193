#include "prepare/scoring/neighbours.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <numeric>

namespace infermeter {
namespace {

constexpr int64_t nearest_count = 10;
constexpr int64_t least_embeddings = 20;
constexpr int64_t most_embeddings = 1000;
// A shorter vector is a few scores or a position, and a longer one is an image or a sound.
constexpr int64_t least_embedding_width = 16;
constexpr int64_t most_embedding_width = 8192;

// The width of a vector, whose other sizes are 1, or of a sequence. It is 0 for anything else.
int64_t embedding_width(const Tensor& sample) {
  const int64_t width = sample.shape.empty() ? 0 : std::ranges::max(sample.shape);
  if (width == sample.size()) return width;
  return sample.shape.size() == 3 && sample.shape[0] == 1 ? sample.shape[2] : 0;
}

void append_mean(const Tensor& sample, int64_t width, std::vector<float>& all) {
  Eigen::VectorXd sum = Eigen::VectorXd::Zero(width);
  for (int64_t i = 0, count = sample.size(); i < count; ++i) sum[i % width] += value_at(sample, i);
  // One that is not finite is then near to nothing.
  if (!sum.allFinite()) sum.setZero();
  for (const double value : sum.normalized()) all.push_back(static_cast<float>(value));
}

Eigen::MatrixXf similarities(const std::vector<float>& all, int64_t width) {
  const Eigen::Map<const Eigen::MatrixXf> vectors(all.data(), width, std::ssize(all) / width);
  return vectors.transpose() * vectors;
}

std::vector<int64_t> nearest_to(int64_t sample, const Eigen::MatrixXf& similar) {
  std::vector<int64_t> others(similar.rows());
  std::iota(others.begin(), others.end(), 0);
  others.erase(others.begin() + sample);
  std::ranges::partial_sort(others, others.begin() + nearest_count, {}, [&](int64_t other) {
    return std::pair(-similar(other, sample), other);
  });
  others.resize(nearest_count);
  return others;
}

}  // namespace

void Embeddings::add(const Tensor& got, const Tensor& want) {
  const int64_t width = embedding_width(want);
  if (width < least_embedding_width || width > most_embedding_width) return;
  if (width_ == 0) width_ = width;
  if (width != width_ || std::ssize(ours_) == most_embeddings * width) return;
  append_mean(got, width, ours_);
  append_mean(want, width, theirs_);
}

std::optional<double> Embeddings::kept_neighbours() const {
  const int64_t samples = width_ > 0 ? std::ssize(ours_) / width_ : 0;
  if (samples < least_embeddings) return std::nullopt;
  const Eigen::MatrixXf ours = similarities(ours_, width_);
  const Eigen::MatrixXf theirs = similarities(theirs_, width_);
  // Copies of one sample tie, and any of them is as good a neighbour as the rest.
  constexpr float tie = 1e-6F;
  int64_t kept = 0;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const float least = theirs(nearest_to(sample, theirs).back(), sample) - tie;
    kept += std::ranges::count_if(nearest_to(sample, ours),
                                  [&](int64_t other) { return theirs(other, sample) >= least; });
  }
  return static_cast<double>(kept) / static_cast<double>(samples * nearest_count);
}

}  // namespace infermeter
