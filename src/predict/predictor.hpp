#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/precision.hpp"
#include "predict/fusion.hpp"
#include "predict/validation.hpp"
#include "result/warning.hpp"

namespace infermeter {

/// A model with the sizes that it is to run at.
struct SizedModel {
  Model model;
  Facts inputs;
  Facts facts;  ///< of all its values
  Warnings warnings;
  bool is_open_ended = false;   ///< whether a made-up value may decide how much work there is
  bool is_lower_bound = false;  ///< whether one decides how often a loop runs
};

/// Infers the shapes. Past an operator that is not known it goes on as if the result were shaped
/// like the first operand, and says so. Throws UnsupportedError when the sizes do not fit the
/// model.
SizedModel size_model(Model model, Facts inputs);

/// The work on one model that need not be done again for each setting. The model must outlive it.
class Plans {
 public:
  struct Plan {
    std::vector<PlannedKernel> kernels{};
    Warnings warnings{};
    bool is_open_ended = false;
    bool is_lower_bound = false;
    int64_t packed_weights = 0;  ///< as in Operations
  };

  explicit Plans(const SizedModel& sized);

  const SizedModel& sized() const { return sized_; }
  /// The kernels as the setting's table would hold them. A model of another precision is taken as
  /// converted to the setting's. Their nodes are good until the next call. Throws UnsupportedError.
  Plan for_setting(const Setting& setting, const Int8Costs& costs = {});

 private:
  const Plan& as_it_is(const Setting& setting);
  Plans& converted_for(const Setting& setting, const Int8Costs& costs);

  const SizedModel& sized_;
  Precision precision_;
  Precision arithmetic_;
  std::vector<std::pair<const Setting*, Plan>> plans_;  // each with the first setting that asked
  std::unique_ptr<SizedModel> converted_model_;
  std::unique_ptr<Plans> converted_;
  bool is_widened_ = false;  // whether that is the float32 form, which serves many settings
};

/// Predicts with one setting of a profile. Both must outlive it.
class Predictor {
 public:
  Predictor(const DeviceProfile& profile, const Setting& setting);

  const DeviceProfile& profile() const { return profile_; }
  const Setting& setting() const { return setting_; }

  /// Puts a prediction, its kernels and its warnings on a row. Throws UnsupportedError.
  void predict(Plans& plans, Record& record) const;

 private:
  KernelTime time_of(const KernelSpec& spec, const std::string& key) const;
  double unpacking_ms(int64_t weights) const;

  const DeviceProfile& profile_;
  const Setting& setting_;
  // The rows that have a time, by their key's hash. A hash table would take longer to make than a
  // prediction does.
  std::vector<std::pair<size_t, const TableRow*>> measured_;
  mutable std::optional<Int8Costs> int8_costs_;  // worked out at the first prediction
};

/// The operations of a model as the setting's runtime would see them.
Operations operations_for(const SizedModel& sized, const Setting& setting);

}  // namespace infermeter
