#pragma once

// What the fits to boards and to the GPU share: their networks, and the report of how a fit does
// on a family that it has not seen.

#include <string>

#include "base/files.hpp"
#include "predict/predictor.hpp"

namespace infermeter {

/// Networks with one backbone are one family.
std::string backbone_of(const std::string& network);

/// An ONNX file, which needs no weights. Throws InputError and UnsupportedError.
SizedModel sized_graph(const Path& file, int64_t batch = 0);

struct HeldOutCall {
  std::string profile;
  std::string device;
  Precision precision = Precision::fp32;
  std::string network;
  int64_t batch = 1;
  double ms = 0;
  double flops = 0;
  Prediction prediction;
};

/// What `predict` says of the model, beside its published time.
HeldOutCall predict_call(const DeviceProfile& profile, const Setting& setting, Plans& plans,
                         std::string network, double ms);

std::string write_held_out(const std::vector<HeldOutCall>& calls);

}  // namespace infermeter
