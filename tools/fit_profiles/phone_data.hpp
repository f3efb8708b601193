#pragma once

// The TFLite latencies that Li, Paolieri and Golubchik published (qed-usc/mobile-ml-benchmark).

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace infermeter {

/// One row of the kernel file. Images and windows are square, and an absent field is 1.
struct ListedKernel {
  std::string operation;
  int64_t in_size = 1;  ///< with the padding, where a node before it added some
  int64_t in_channels = 1;
  int64_t out_size = 1;
  int64_t stride = 1;
  int64_t window = 1;   ///< for a concatenation, its number of inputs
  int64_t filters = 1;  ///< for a depthwise convolution, for each channel
  int64_t groups = 1;
  /// The place of its first node in the GPU delegate's graph. The gaps show what the file omits.
  int64_t node = 0;
  std::vector<std::string> linked{};  ///< the nodes that follow in the same kernel: `add`, `relu`
};

struct PublishedNetwork {
  std::string name;
  std::vector<ListedKernel> kernels{};
};

struct PublishedSetting {
  std::string name;          ///< `pixel4-1large-fp32`
  std::vector<double> ms{};  ///< by network
};

struct Published {
  std::vector<PublishedNetwork> networks;
  std::vector<PublishedSetting> settings;
};

/// Throws InputError, naming the file and the line.
Published read_published(const Path& folder);

/// The letters that begin a name, with a MobileNet's version.
std::string family_of(const std::string& network);

}  // namespace infermeter
