#pragma once

#include <optional>
#include <vector>

#include "base/tensor.hpp"

namespace infermeter {

/// Our embeddings of some samples, beside the reference's.
class Embeddings {
 public:
  /// Takes one sample's output if that is a vector, or a sequence of them, which is averaged. Only
  /// the first thousand samples count.
  void add(const Tensor& got, const Tensor& want);
  /// Of each sample's ten nearest others by cosine, the share that is the same for both. It needs
  /// twenty samples.
  std::optional<double> kept_neighbours() const;

 private:
  int64_t width_ = 0;
  std::vector<float> ours_;
  std::vector<float> theirs_;
};

}  // namespace infermeter
