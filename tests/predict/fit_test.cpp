#include "predict/validation.hpp"
#include "support/helpers.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "base/error.hpp"
#include "base/random.hpp"
#include "inputs/input_plan.hpp"
#include "predict/features.hpp"
#include "predict/networks/networks.hpp"
#include "predict/predictor.hpp"
#include "predict/profile_file.hpp"
#include "sources/zoo/zoo.hpp"

namespace infermeter {
namespace {

KernelSpec random_spec(Random& random, const std::string& type) {
  KernelSpec spec{.type = type, .out_channels = random.integer(1, 16) * 4};
  spec.flops = std::llround(std::exp(random.uniform(12, 19)));
  spec.read_bytes = std::llround(std::exp(random.uniform(9, 15)));
  return spec;
}

// Channels that fill no block cost half as much again, which no price can express.
double true_ms(const KernelSpec& spec) {
  const double cost = 0.002 + 2e-8 * static_cast<double>(spec.flops) + 1e-7 * spec.bytes();
  return cost * (spec.type == "Slow" ? 3 : 1) * (spec.out_channels % 8 == 0 ? 1 : 1.5);
}

// A whole model takes a tenth more than its kernels, and one row in fifty is wild.
Setting measured_setting(size_t samples, bool has_kernel_times) {
  Random random(1);
  Setting setting{.backend = "ort"};
  for (size_t i = 0; i < samples; ++i) {
    Sample& sample = setting.table.emplace_back("net", 0.0);
    for (int row = 0; row < 6; ++row) {
      KernelSpec spec = random_spec(random, random.integer(0, 1) == 0 ? "Slow" : "Quick");
      if (!has_kernel_times) spec.out_channels = 8;
      *sample.ms += 1.1 * true_ms(spec);
      const double ms =
          true_ms(spec) * (random.integer(0, 49) == 0 ? 20 : random.uniform(0.98, 1.02));
      sample.rows.push_back({key_of(spec), has_kernel_times ? std::optional(ms) : std::nullopt});
    }
  }
  fit_setting(setting);
  return setting;
}

TEST(Regression, GivesNoNegativeCoefficient) {
  const std::vector<double> ones(3, 1);
  const auto fit = fit_non_negative({{1, 1}, {1, 2}, {1, 3}}, std::vector<double>{3, 2, 1}, ones);
  EXPECT_NEAR(fit.at(0), 2, 1e-5);
  EXPECT_EQ(fit.at(1), 0);
}

TEST(Fit, FindsALawThroughOutliersAndTheStepToTheWholeModel) {
  const Setting setting = measured_setting(60, true);
  Random random(2);
  std::vector<double> errors(100);
  for (double& error : errors) {
    const KernelSpec spec = random_spec(random, "Slow");
    error = std::abs(fitted_time(setting.fit, spec).ms / true_ms(spec) - 1);
  }
  EXPECT_LT(median(errors), 0.05);
  EXPECT_NEAR(setting.fit.whole.scale, 1.1, 0.06);
  // The four whose rows hold a wild time disagree with their whole times, and are no part of it.
  EXPECT_EQ(setting.validation.count, 56);
  EXPECT_LT(setting.validation.mean_error, setting.validation.flops_error / 3);
}

// The kernels differ in a way that their keys do not show, but each whole is its rows' sum.
TEST(Fit, TakesNoErrorOfItsKernelsForACostOfEach) {
  Random random(4);
  Setting setting{.backend = "ort"};
  for (int i = 0; i < 60; ++i) {
    Sample& sample = setting.table.emplace_back("net", 0.0);
    for (int64_t row = random.integer(2, 12); row > 0; --row) {
      const KernelSpec spec = random_spec(random, "Quick");
      sample.rows.push_back({key_of(spec), true_ms(spec) * std::exp(random.uniform(-0.8, 0.8))});
      *sample.ms += sample.rows.back().ms.value();
    }
  }
  fit_setting(setting);
  EXPECT_NEAR(setting.fit.whole.ms({.kernels_ms = 1, .kernels = 100}), 1, 0.01);
}

// Only the largest rows begin to spill a cache, and they are slow for another reason.
TEST(Fit, LetsNoSmallKernelsPriceTheSpillOfALargeCache) {
  Random random(5);
  Sample sample;
  for (int row = 0; row < 60; ++row) {
    const KernelSpec spec{.type = "Copy", .read_bytes = random.integer(10, 4000) << 10};
    sample.rows.push_back(
        {key_of(spec), 1e-7 * spec.bytes() * (1 + std::pow(spec.bytes() / 4e6, 4))});
  }
  const Fit fit = fit_kernels(std::vector<const Sample*>{&sample});
  EXPECT_LT(fitted_time(fit, {.type = "Copy", .read_bytes = 40'000'000}).ms, 4 * 3);
}

TEST(Fit, DoubtsManyDifferentKernelsLessThanOneThatRepeats) {
  const Fit fit{.models = {{"Conv", {.error = 0.2}}}, .common_error = 0.25};
  TimesByKernel many;
  for (int i = 0; i < 100; ++i) many["Conv"][std::to_string(i)] = 1;
  EXPECT_NEAR(doubt_of(fit, {{"Conv", {{"one", 100}}}}), 0.204, 0.001);
  EXPECT_NEAR(doubt_of(fit, many), 0.109, 0.001);
}

TEST(Fit, CountsNoArithmeticForTapsOnThePadding) {
  const auto& term = *std::ranges::find(cost_terms(), "flops_inside", &Quantity::name);
  KernelSpec spec{
      .in_height = 4, .in_width = 4, .window_height = 3, .window_width = 3, .pad = 1, .flops = 144};
  EXPECT_NEAR(term.of(spec), 100, 1e-9);
  spec.pad = spec.dilation = 8;
  EXPECT_NEAR(term.of(spec), 16, 1e-9);
}

// A Slow kernel takes three launches. Half of the calls are too short to keep the GPU busy.
Setting gpu_setting(const WholeStep& truth) {
  Random random(3);
  Setting setting{.backend = "ort", .device = "cuda", .has_device_times = true};
  for (int i = 0; i < 80; ++i) {
    Sample& sample = setting.table.emplace_back("net");
    CallWork work{.kernels = static_cast<double>(random.integer(5, 60))};
    while (static_cast<double>(sample.rows.size()) < work.kernels) {
      KernelSpec spec = random_spec(random, random.integer(0, 4) < i % 5 ? "Slow" : "Quick");
      spec.out_channels = 8;
      if (i % 2 == 0) spec.flops = spec.read_bytes = 1000;
      sample.rows.push_back({key_of(spec), true_ms(spec), spec.type == "Slow" ? 3 : 1});
      work.kernels_ms += true_ms(spec);
      work.launches += sample.rows.back().launches.value();
    }
    sample.ms = truth.ms(work);
  }
  fit_setting(setting);
  return setting;
}

TEST(Fit, FindsWhatAGpuAndItsHostEachTake) {
  const WholeStep truth{1, 0.002, 0.1, LaunchCosts{.host_ms = 0.012, .device_ms = 0.002}};
  const std::string file = write_profile({.settings = {gpu_setting(truth)}});
  const Setting setting = parse_profile(file).settings.at(0);
  EXPECT_EQ(fitted_launches(setting.fit, {.type = "Slow"}), 3);
  EXPECT_LT(setting.validation.mean_error, 0.05);
  // 0.1 + 100 * 0.002 + 200 * 0.012 on the host, and 30 + 200 * 0.002 on the device.
  EXPECT_NEAR(setting.fit.whole.ms({.kernels_ms = 0.5, .kernels = 100, .launches = 200}), 2.7,
              0.05);
  EXPECT_NEAR(setting.fit.whole.ms({.kernels_ms = 30, .kernels = 100, .launches = 200}), 30.4, 0.3);
}

TEST(Fit, TellsTypesApartByWholeModelTimesAlone) {
  const Setting setting = measured_setting(60, false);
  const auto ms = [&](const char* type) {
    return fitted_time(setting.fit, {.type = type, .flops = 100'000'000}).ms;
  };
  EXPECT_NEAR(ms("Slow") / ms("Quick"), 3, 0.3);
  EXPECT_LT(setting.validation.mean_error, 0.05);
}

TEST(Fit, SaysWhereItHasNoGroundAndNeverGivesZero) {
  const Fit fit = measured_setting(6, true).fit;
  EXPECT_EQ(fitted_time(fit, {.type = "Slow", .flops = 1'000'000}).source, "fitted");
  EXPECT_EQ(fitted_time(fit, {.type = "Slow", .flops = 1'000'000'000'000}).source, "extrapolated");
  EXPECT_EQ(fitted_time(fit, {.type = "Slow", .precision = Precision::int8}).source,
            "extrapolated");
  const KernelTime unknown = fitted_time(fit, {.type = "Novel", .read_bytes = 1'000'000});
  EXPECT_EQ(unknown.source, "unknown");
  EXPECT_GT(unknown.ms, fitted_time(fit, {"Novel"}).ms);
  EXPECT_GT(fitted_time(fit, {"Novel"}).ms, 0);
}

Setting stored_and_read(Setting setting) {
  return parse_profile(write_profile({.settings = {std::move(setting)}})).settings.at(0);
}

TEST(ProfileFile, KeepsTheFormOfInt8WhateverTheBackEndIsCalled) {
  EXPECT_EQ(stored_and_read({.backend = "new", .int8 = Int8Kernels::chained}).int8,
            Int8Kernels::chained);
  EXPECT_EQ(stored_and_read({.backend = "ort"}).int8, Int8Kernels::products);
}

TEST(ProfileFile, SkipsOnlyTheRowsOfGeneratedNetworksForAPrediction) {
  Setting setting = measured_setting(6, true);
  setting.table.front().is_generated = true;
  const std::string text = write_profile({.settings = {setting}});
  EXPECT_EQ(parse_profile(text).settings.at(0).table.front().rows.size(), 6);
  const auto table = parse_profile(text, ProfileUse::predicting).settings.at(0).table;
  EXPECT_TRUE(table.front().rows.empty());
  EXPECT_EQ(table.back().rows.size(), 6);
}

TEST(ProfileFile, WidensAnIntervalToAnotherPlacementOfTheCores) {
  Setting setting = measured_setting(14, true);
  setting.placement_factors = {1, 9};
  const DeviceProfile profile{.settings = {stored_and_read(setting)}};
  const SizedModel sized = size_model(reference_network(), {});
  Plans plans(sized);
  Record record;
  Predictor(profile, profile.settings.at(0)).predict(plans, record);
  // None of its kernels is known, which adds its own doubt.
  EXPECT_GT(record.prediction->interval.high, 2 * 9 * record.prediction->ms);
}

TEST(ProfileFile, CountsWhiteSpaceInsideItsTexts) {
  const std::string text =
      write_profile({.device = R"(a\" b\)", .origin = "c d", .settings = {{}}});
  EXPECT_EQ(parse_profile(replace_all(text, "\n", " \t\r\n")).device, R"(a\" b\)");
  for (const std::string words : {R"(" b)", "c d"}) {
    const std::string edited = replace_all(text, words, replace_all(words, " ", "  "));
    EXPECT_TRUE(throws([&] { parse_profile(edited); }, "changed after it was written"));
  }
}

TEST(ProfileFile, TellsAGpusLaunchesFromItsKernels) {
  Setting setting{.backend = "ort", .device = "cuda", .reference_ms = 1};
  EXPECT_TRUE(stored_and_read(setting).has_launch_times);
  setting.has_device_times = true;
  EXPECT_TRUE(stored_and_read(setting).has_launch_times);
  setting.has_finer_context = true;
  EXPECT_FALSE(stored_and_read(setting).has_launch_times);
}

TEST(ProfileFile, ComesBackWholeAndRefusesEveryCutAndEveryChange) {
  Setting setting = measured_setting(14, true);
  setting.rules = usual_fusion_rules();
  const std::string text = write_profile({.device = "a \"b\"\n", .settings = {setting}});
  const DeviceProfile read = parse_profile(text);
  EXPECT_EQ(write_profile(read), text);
  Random random(3);
  const KernelSpec spec = random_spec(random, "Slow");
  EXPECT_EQ(fitted_time(read.settings.at(0).fit, spec).ms, fitted_time(setting.fit, spec).ms);
  for (int trial = 0; trial < 40; ++trial) {
    const auto at = static_cast<size_t>(random.integer(0, std::ssize(text) - 3));
    EXPECT_THROW(parse_profile(text.substr(0, at)), InputError);
    std::string edited = text;
    edited[at] = edited[at] == '7' ? '8' : '7';
    EXPECT_THROW(parse_profile(edited), InputError) << at;
  }
}

}  // namespace
}  // namespace infermeter
