#include "result/warning_order.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "base/text.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace warning {
namespace {

// Each list starts with what matters most. `general` stands for all that come worded.
// clang-format off
constexpr auto decisive = std::to_array<const Kind*>({
    // Something else ran than it seems, or its answers are wrong.
    &software_adapter, &output_nan, &outputs_empty, &output_differs, &unlike_reference, &half_error,
    &written_by_force, &scores_nan, &profiled_outputs_wrong, &cpu_fallback, &precision_differs,
    &nothing_converted, &all_kept, &pick_has_fixed_shapes, &gpu_not_searched, &lower_bound,
    &check_elsewhere, &one_name, &unfinished,
    // The answer rests on a guess, or on no check.
    &general, &classes_sorted, &other_output_scored, &size_guessed,
    &predicted_size_guessed, &guess_fixed, &shape_input_frozen, &value_made_up,
    &cost_unknown, &mixes_samples, &batch_axis_guessed, &loops_over_samples, &uncalibrated,
    &calibrated_on_scored, &dropped_on_scored, &calibration_lacks_input, &outputs_unchecked,
    &latency_unproven, &latency_unprovable, &over_quota, &queue_grows});

constexpr auto notable = std::to_array<const Kind*>({
    // It differs from what was asked for.
    &threads_differ, &streams_differ, &optimization_differs, &other_sizes, &sizes_unchecked,
    &target_unchecked, &bf16_simulated, &conversion_refused, &no_node_to_keep, &gpu_flags_unused,
    &options_unused, &tf32_unused, &already_quantised, &labels_unused, &samples_do_not_run,
    &no_programs, &path_left_out, &stale_file, &no_twin, &entries_skipped, &asked_but_skipped,
    // The figures are less sure than they could be.
    &unlike_profile, &shape_unknown, &device_time_differs, &kernel_sum_differs, &runs_per_sample,
    &sender_late, &gpu_shared, &gpu_throttled, &throttled, &oversubscribed, &noisy_machine, &drifting,
    &still_warming, &noisy, &few_processes, &few_iterations, &unpaired, &separate_runs,
    &speed_corrected,
    // It is worth knowing.
    &slower_than_fp32, &not_scored, &idle_includes_transfers, &kernels_without_nodes, &not_cached});

constexpr auto routine = std::to_array<const Kind*>(
    {&ruled_out, &over_latency, &dropped_early, &settings_skipped, &cases_skipped, &search_overran,
     &inputs_fitted, &scores_overruled, &transfers_timed, &counted_as_float, &governor});
// clang-format on

}  // namespace
}  // namespace warning

namespace {

struct KnownKind {
  WarningClass about;
  std::vector<std::string> phrases;  // around its places
  size_t letters = 0;

  bool could_give(std::string_view text) const {
    if (phrases.size() == 1) return text == phrases.front();
    if (text.size() < letters || !text.starts_with(phrases.front()) ||
        !text.ends_with(phrases.back()))
      return false;
    text.remove_prefix(phrases.front().size());
    text.remove_suffix(phrases.back().size());
    for (const std::string& phrase : std::span(phrases).subspan(1, phrases.size() - 2)) {
      const size_t at = text.find(phrase);
      if (at == std::string_view::npos) return false;
      text.remove_prefix(at + phrase.size());
    }
    return true;
  }
};

// From the wordiest, since a text that fits two kinds is of the one that says more.
std::vector<KnownKind> list_kinds() {
  std::vector<KnownKind> kinds;
  const auto add = [&](std::span<const WarningKind* const> list, Gravity gravity) {
    for (const WarningKind* kind : list) {
      KnownKind known{{kind, gravity, kinds.size()}};
      const std::vector<std::string> parts = split(kind->pattern(), "{}");
      for (size_t index = 0; index < parts.size(); index += 2)
        known.letters += known.phrases.emplace_back(parts[index]).size();
      kinds.push_back(std::move(known));
    }
  };
  add(warning::decisive, Gravity::decisive);
  add(warning::notable, Gravity::notable);
  add(warning::routine, Gravity::routine);
  std::ranges::stable_sort(kinds, std::greater(), &KnownKind::letters);
  return kinds;
}

std::optional<WarningClass> find_by_text(std::span<const KnownKind> kinds, std::string_view text) {
  for (const KnownKind& known : kinds) {
    if (known.letters > 0 && known.could_give(text)) return known.about;
  }
  return std::nullopt;
}

}  // namespace

WarningClass classify(std::string_view text) {
  static const std::vector<KnownKind> kinds = list_kinds();
  if (const auto found = find_by_text(kinds, text)) return *found;
  // A merged result puts the name of a file or a machine before a warning about a whole run.
  if (const size_t colon = text.find(": "); colon != std::string_view::npos) {
    if (const auto found = find_by_text(kinds, text.substr(colon + 2))) return *found;
  }
  const auto place = std::ranges::find(warning::decisive, &warning::general);
  return {.place = static_cast<size_t>(place - warning::decisive.begin())};
}

}  // namespace infermeter
