#pragma once

#include "runtime/backend.hpp"

namespace infermeter {

// What can be known of engines without TensorRT's library.

/// The engine in a file's bytes. Some exporters put a length and a JSON object in front of it.
std::string_view engine_in(std::string_view file);

/// An engine cannot be asked what precision it was built for, so ours carry it in their names.
std::string engine_name(const SessionConfig& config);
/// `unknown` for an engine that another tool built.
std::string precision_in_name(std::string_view name);

/// Fills in each kernel's operator and precision from the engine inspector's JSON, which has them
/// only for an engine that was built with detailed verbosity.
void describe_layers(std::string_view inspection, std::vector<Kernel>& kernels);

struct SizeRange {
  Shape least;
  Shape most;
};

/// The sizes that one optimisation profile allows, by input.
using ShapeProfile = std::map<std::string, SizeRange>;

/// An input's shape, open wherever the profiles leave a choice.
Shape shape_in_profiles(const std::vector<ShapeProfile>& profiles, const std::string& input);
/// The first profile that allows all the shapes. Throws RunError, which says what is allowed.
size_t choose_profile(const std::vector<ShapeProfile>& profiles,
                      const std::map<std::string, Shape>& shapes);

}  // namespace infermeter
