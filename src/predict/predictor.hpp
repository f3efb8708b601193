#pragma once

#include <memory>
#include <string_view>
#include <unordered_map>

#include "base/precision.hpp"
#include "predict/fusion.hpp"
#include "predict/validation.hpp"

namespace infermeter {

/// A model with the sizes that it is to run at.
struct SizedModel {
  Model model;
  Facts inputs;
  Facts facts;  ///< of all its values
  std::vector<std::string> warnings;
  bool is_open_ended = false;  ///< whether a made-up value may decide how much work there is
};

/// Infers the shapes. Past an operator that is not known it goes on as if the result were shaped
/// like the first operand, and says so. Throws UnsupportedError when the sizes do not fit the
/// model.
SizedModel size_model(Model model, Facts inputs);

/// The work on one model that need not be done again for each setting. The model must outlive it.
class Plans {
 public:
  struct Plan {
    const Setting* setting = nullptr;  ///< the first that asked for it
    std::vector<PlannedKernel> kernels{};
    std::vector<std::string> warnings{};
    bool is_open_ended = false;
  };

  explicit Plans(const SizedModel& sized);

  const SizedModel& sized() const { return sized_; }
  Precision precision() const { return precision_; }
  /// Good until the next call. Throws UnsupportedError.
  const Plan& for_setting(const Setting& setting);
  /// The same for the model's float32 form.
  Plans& widened();

 private:
  const SizedModel& sized_;
  Precision precision_{};
  std::vector<Plan> plans_;
  std::unique_ptr<SizedModel> wide_model_;
  std::unique_ptr<Plans> wide_;
};

/// Predicts with one setting of a profile. Both must outlive it.
class Predictor {
 public:
  Predictor(const DeviceProfile& profile, const Setting& setting);

  const DeviceProfile& profile() const { return profile_; }
  const Setting& setting() const { return setting_; }

  /// Puts a prediction, its kernels and its warnings on a row. A model of another precision is
  /// taken as converted to the setting's. Throws UnsupportedError.
  void predict(const SizedModel& sized, Record& record) const;
  void predict(Plans& plans, Record& record) const;

 private:
  void predict_as_it_is(Plans& plans, bool relabels, Record& record) const;
  KernelTime time_of(const KernelSpec& spec, const std::string& key) const;

  const DeviceProfile& profile_;
  const Setting& setting_;
  std::unordered_multimap<std::string_view, double> measured_ms_;  // by key
};

/// The operations of a model as the setting's runtime would see them.
Operations operations_for(const SizedModel& sized, const Setting& setting);

}  // namespace infermeter
