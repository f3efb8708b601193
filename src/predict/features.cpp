#include "predict/features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include "base/lists.hpp"

namespace infermeter {
namespace {

using K = const KernelSpec&;

constexpr double mb = 1024.0 * 1024.0;

double real(int64_t count) { return static_cast<double>(count); }
double at_least_one(int64_t count) { return std::max(real(count), 1.0); }
double places(K k) { return real(k.batch) * real(k.out_height) * real(k.out_width); }
double results(K k) { return places(k) * real(k.out_channels); }
double window(K k) { return real(k.window_height) * real(k.window_width); }
double passes(K k) { return std::max(real(k.light_steps - k.relus), 0.0); }
double traffic(K k) { return real(k.read_bytes) + real(k.written_bytes); }
double in_group(K k) { return std::max(real(k.in_channels) / at_least_one(k.groups), 1.0); }
double out_group(K k) { return std::max(real(k.out_channels) / at_least_one(k.groups), 1.0); }
double elements(K k) {
  return std::max(results(k),
                  real(k.batch) * real(k.in_channels) * real(k.in_height) * real(k.in_width));
}

// How much more there is to do when a size is rounded up to whole tiles.
double waste(double size, double tile) {
  return std::ceil(std::max(size, 1.0) / tile) * tile / std::max(size, 1.0);
}
// The share of some bytes that a cache of about this size cannot hold.
double spilt(double bytes, double cache) { return bytes * bytes / (bytes * bytes + cache * cache); }
double power_of_two_in(double size) {
  const auto whole = static_cast<int64_t>(size);
  return real(std::min<int64_t>(whole & -whole, 1024));
}
// A recurrent layer multiplies its inputs all at once, and its state step by step.
double state_share(K k) {
  const bool is_recurrent = k.type == "LSTM" || k.type == "GRU" || k.type == "RNN";
  return is_recurrent ? real(k.out_channels) / at_least_one(k.in_channels + k.out_channels) : 0;
}
double state_bytes(K k) { return real(k.weight_bytes) * state_share(k); }
// The arithmetic on a few rows of operands is too short to hide the wait for the weights.
double awaited_bytes(K k) { return real(k.weight_bytes) * (1 - spilt(places(k), 6)); }
// Of a window's taps. Some kernels skip those that fall on the padding.
double share_inside(K k) {
  const auto along = [&](int64_t taps, int64_t size) {
    if (taps <= 1 || k.pad == 0) return 1.0;
    // The taps that reach past one end lie evenly up to `pad` from the window's middle.
    const double step = at_least_one(k.dilation);
    const double reaching = std::floor(std::min(real(k.pad), real(size)) / step);
    const double beyond = std::floor(real(k.pad) / step) - reaching;
    const double lost = step * reaching * (reaching + 1) / 2 / at_least_one(size) + beyond;
    return std::max(1 - 2 * lost / real(taps), 1 / real(taps));
  };
  return along(k.window_height, k.in_height) * along(k.window_width, k.in_width);
}
// Where TFLite's GPU delegate takes Winograd's method, on the GPUs that have it.
bool suits_winograd(K k) {
  return k.window_height == 3 && k.window_width == 3 && k.stride == 1 && k.dilation == 1 &&
         std::min(k.in_channels, k.out_channels) >= 64 && places(k) > 400;
}

// Where ncnn and Paddle Lite take it. A tile of 4x4 results then needs 36 products, and not 144.
bool takes_winograd(K k) {
  return k.window_height == 3 && k.window_width == 3 && k.stride == 1 && k.dilation == 1 &&
         k.groups < k.in_channels && std::max(in_group(k), out_group(k)) >= 8;
}
double winograd_places(K k) {
  const double tiles = std::ceil(real(k.out_height) / 4) * std::ceil(real(k.out_width) / 4);
  return takes_winograd(k) ? 36 * tiles * real(k.batch) : 0;
}
double winograd_flops(K k) { return 2 * winograd_places(k) * in_group(k) * real(k.out_channels); }
// A product that uses each weight more than once, and not by Winograd's method.
bool is_direct(K k) { return places(k) > 1 && !takes_winograd(k); }
double direct_flops(K k) { return is_direct(k) ? real(k.flops) : 0; }
double element_size(K k) { return real(k.written_bytes) / std::max(results(k), 1.0); }
// Arm's kernels pack channels in fours, and have depthwise ones for two windows.
bool is_aligned(K k) {
  if (k.groups > 1 && k.groups == k.in_channels)
    return k.in_channels % 4 == 0 && (window(k) == 9 || window(k) == 25);
  return std::fmod(in_group(k), 4) == 0 && std::fmod(out_group(k), 4) == 0;
}

constexpr auto term_table = std::to_array<Quantity>({
    {"call", [](K) { return 1.0; }},
    {"flops", [](K k) { return real(k.flops); }},
    {"read_bytes", [](K k) { return real(k.read_bytes); }},
    {"written_bytes", [](K k) { return real(k.written_bytes); }},
    {"weight_bytes", [](K k) { return real(k.weight_bytes); }},
    {"flops_by_8_channels",
     [](K k) {
       return real(k.flops) * waste(real(k.out_channels), 8) * waste(real(k.in_channels), 8);
     }},
    {"flops_by_16_channels", [](K k) { return real(k.flops) * waste(out_group(k), 16); }},
    {"flops_by_6_columns", [](K k) { return real(k.flops) * waste(real(k.out_width), 6); }},
    {"flops_at_edges",
     [](K k) {
       return real(k.flops) * std::min(1.0, 2 * real(k.pad) / at_least_one(k.out_width));
     }},
    {"weight_bytes_past_16mb",
     [](K k) { return real(k.weight_bytes) * spilt(k.model_bytes(), 16 * mb); }},
    {"weight_bytes_past_48mb",
     [](K k) { return real(k.weight_bytes) * spilt(k.model_bytes(), 48 * mb); }},
    {"weight_bytes_by_sample", [](K k) { return real(k.weight_bytes) * real(k.batch); }},
    {"bytes_past_1mb", [](K k) { return traffic(k) * spilt(traffic(k), mb); }},
    {"bytes_past_16mb", [](K k) { return traffic(k) * spilt(traffic(k), 16 * mb); }},
    {"gathered", [](K k) { return places(k) * window(k) * real(k.in_channels); }},
    {"runs", [](K k) { return elements(k) / at_least_one(k.run); }},
    {"lines", [](K k) { return results(k) / at_least_one(k.out_width); }},
    {"planes", [](K k) { return real(k.batch) * real(k.out_channels); }},
    {"groups", [](K k) { return real(k.batch) * real(k.groups); }},
    {"places", [](K k) { return places(k) * window(k); }},
    {"light_steps", [](K k) { return results(k) * real(k.light_steps); }},
    {"heavy_steps", [](K k) { return results(k) * real(k.heavy_steps); }},
    {"side_inputs", [](K k) { return results(k) * real(k.side_inputs); }},
    {"leading_steps", [](K k) { return real(k.read_bytes) * real(k.leading_steps); }},
    {"weight_bytes_by_line", [](K k) { return real(k.weight_bytes) * real(k.out_height); }},
    {"weight_bytes_reused", [](K k) { return places(k) > 1 ? real(k.weight_bytes) : 0; }},
    {"depth", [](K k) { return places(k) > 1 ? window(k) * in_group(k) : 0; }},
    {"flops_irregular",
     [](K k) { return window(k) == 9 && k.in_channels % 8 == 0 ? 0 : real(k.flops); }},
    {"flops_without_winograd", [](K k) { return suits_winograd(k) ? 0 : real(k.flops); }},
    {"light_passes", [](K k) { return results(k) * passes(k); }},
    {"summed_inputs", [](K k) { return results(k) * real(k.summed_inputs); }},
    {"state_bytes_by_step", [](K k) { return state_bytes(k) * real(k.out_height); }},
    {"state_bytes_past_1mb", [](K k) { return state_bytes(k) * real(k.out_height) * spilt(state_bytes(k) / at_least_one(k.groups), mb); }},
    {"state_flops", [](K k) { return real(k.flops) * state_share(k); }},
    {"input_flops", [](K k) { return state_share(k) > 0 ? real(k.flops) * (1 - state_share(k)) : 0; }},
    {"weight_bytes_awaited", awaited_bytes},
    {"weight_bytes_awaited_past_16mb",
     [](K k) { return awaited_bytes(k) * spilt(k.model_bytes(), 16 * mb); }},
    {"tanhs", [](K k) { return results(k) * real(k.tanhs); }},
    {"flops_inside", [](K k) { return real(k.flops) * share_inside(k); }},
    {"direct_flops", direct_flops},
    {"direct_moved_bytes", [](K k) { return is_direct(k) ? traffic(k) : 0; }},
    {"direct_gathered_bytes",
     [](K k) {
       const bool gathers = is_direct(k) && (window(k) > 1 || k.stride > 1);
       return gathers ? places(k) * window(k) * real(k.in_channels) * element_size(k) : 0;
     }},
    {"winograd_flops", winograd_flops},
    {"winograd_bytes",
     [](K k) {
       return winograd_places(k) * (real(k.in_channels) + real(k.out_channels)) * element_size(k);
     }},
    {"unaligned_flops", [](K k) { return is_aligned(k) ? 0 : direct_flops(k) + winograd_flops(k); }},
    {"weight_bytes_used_once", [](K k) { return places(k) > 1 ? 0 : real(k.weight_bytes); }},
    {"bytes_past_4mb", [](K k) { return traffic(k) * spilt(traffic(k), 4 * mb); }},
});

constexpr auto feature_table = std::to_array<Quantity>({
    {"batch", [](K k) { return real(k.batch); }},
    {"in_channels", [](K k) { return real(k.in_channels); }},
    {"out_channels", [](K k) { return real(k.out_channels); }},
    {"in_group", in_group},
    {"out_group", out_group},
    {"out_width", [](K k) { return real(k.out_width); }},
    {"plane", [](K k) { return real(k.out_height) * real(k.out_width); }},
    {"in_plane", [](K k) { return real(k.in_height) * real(k.in_width); }},
    {"window_height", [](K k) { return real(k.window_height); }},
    {"window_width", [](K k) { return real(k.window_width); }},
    {"stride", [](K k) { return real(k.stride); }},
    {"edge", [](K k) { return real(k.pad) / at_least_one(k.out_width); }},
    {"dilation", [](K k) { return real(k.dilation); }},
    {"groups", [](K k) { return real(k.groups); }},
    {"run", [](K k) { return real(k.run); }},
    {"variant", [](K k) { return real(k.variant); }},
    {"flops", [](K k) { return real(k.flops); }},
    {"traffic", traffic},
    {"weight_bytes", [](K k) { return real(k.weight_bytes); }},
    {"intensity", [](K k) { return real(k.flops) / (1 + k.bytes()); }},
    {"shrinkage", [](K k) { return real(k.read_bytes) / at_least_one(k.written_bytes); }},
    {"light_steps", [](K k) { return real(k.light_steps); }},
    {"heavy_steps", [](K k) { return real(k.heavy_steps); }},
    {"side_inputs", [](K k) { return real(k.side_inputs); }},
    {"leading_steps", [](K k) { return real(k.leading_steps); }},
    {"footprint", [](K k) { return real(k.footprint); }},
    {"in_alignment", [](K k) { return power_of_two_in(real(k.in_channels)); }},
    {"out_alignment", [](K k) { return power_of_two_in(real(k.out_channels)); }},
    {"plane_alignment",
     [](K k) {
       return power_of_two_in(at_least_one(k.in_width)) *
              power_of_two_in(at_least_one(k.in_height));
     }},
    {"run_alignment", [](K k) { return power_of_two_in(real(k.run)); }},
    {"channel_waste", [](K k) { return waste(out_group(k), 32); }},
    {"column_waste", [](K k) { return waste(real(k.out_width), 6); }},
    {"plane_waste", [](K k) { return waste(real(k.out_height) * real(k.out_width), 16); }},
    {"light_passes", passes},
    {"summed_inputs", [](K k) { return real(k.summed_inputs); }},
    {"tanhs", [](K k) { return real(k.tanhs); }},
});

}  // namespace

std::span<const Quantity> cost_terms() { return term_table; }
std::span<const Quantity> general_terms() {
  return {term_table.begin(), std::ranges::find(term_table, "direct_flops", &Quantity::name)};
}
std::span<const Quantity> tree_features() { return feature_table; }

std::vector<double> values_of(std::span<const Quantity> quantities, const KernelSpec& spec) {
  std::vector<double> values =
      map_list(quantities, [&](const Quantity& quantity) { return quantity.of(spec); });
  return values;
}

}  // namespace infermeter
