#include "prepare/workload/workload_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <ranges>

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "graph/core/hazards.hpp"
#include "inputs/generate.hpp"
#include "inputs/given.hpp"
#include "prepare/workload/input_files.hpp"
#include "prepare/workload/original.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// The inputs are in memory at once as the scratch file, the worker's copy and a first activation.
constexpr double copies_of_inputs = 3;

// The size at which a batch that is to stay open is tried.
constexpr int64_t some_batch = 9;
// Of the user's own.
constexpr int64_t most_tried_samples = 32;

std::vector<FeedPlan> plan_other_sizes(const Model& model, const FeedPlan& first,
                                       InputOptions options) {
  auto groups = group_by_size(model.graph.inputs, first, options.given);
  // These were said of the size that is timed.
  options.shapes.clear();
  options.dims.clear();
  options.spec.clear();
  std::vector<FeedPlan> plans;
  for (std::vector<GivenTensor>& group : groups | std::views::drop(1)) {
    options.given = std::move(group);
    plans.push_back(plan_inputs(model, options));
  }
  return plans;
}

std::vector<std::string> guessed_inputs(const FeedPlan& plan) {
  std::vector<std::string> names;
  for (const InputPlan& input : plan.inputs) {
    if (input.shape_guessed) names.push_back(input.name);
  }
  return names;
}

void add_input_digests(Workload& work) {
  const TensorMap inputs = read_pack(work.inputs.path());
  for (InputRecord& input : work.fed) {
    const Tensor& tensor = inputs.at(input.name);
    input.digest = digest(tensor.strings.empty() ? tensor.bytes : Blob(join(tensor.strings, "\n")));
  }
}

void describe_inputs(const FeedPlan& plan, Workload& work) {
  work.plan = plan;
  work.fed = record_inputs(plan);
  add_input_digests(work);
  if (const auto guessed = guessed_inputs(plan); !guessed.empty())
    work.warnings.add(warning::size_guessed, quote_list(guessed, 3));
  if (const int64_t given = given_samples(plan); given > 0 && given != plan.batch) {
    work.warnings.add(warning::inputs_fitted, plural(given, "sample"), given == 1 ? "was" : "were",
                      given < plan.batch ? "tiled" : "cut");
  }
}

}  // namespace

WorkloadBuilder::WorkloadBuilder(Runtimes& runtimes, ModelSource& source, InputOptions options,
                                 Purpose purpose, ModelSource* original)
    : runtimes_(runtimes),
      source_(source),
      options_(std::move(options)),
      purpose_(purpose),
      original_(original),
      plan_(plan_inputs(source.model(), options_)),
      other_sizes_(plan_other_sizes(source.model(), plan_, options_)) {
  if (original_ != nullptr) check_is_original(*original_, source_);
}

SessionConfig WorkloadBuilder::reference_config() {
  if (source_.keeps_own_state())
    throw CaseFailure(Status::unsupported, "its outputs depend on a state that it keeps itself");
  if (source_.format().is_native) {
    SessionConfig config{.backend = runtimes_.reader_of(source_.format().name),
                         .model_path = source_.runnable_path(runtimes_.scratch()),
                         .precision = precision_of(source_.model()),
                         .threads = runtimes_.host().cores(),
                         .outputs = names_of(source_.model().graph.outputs)};
    config.runtime = runtimes_.runtime(config.backend);
    config.runtime.options.clear();
    return config;
  }
  if (const std::string_view title = source_.format().title; !title.empty())
    throw CaseFailure(Status::unsupported, fmt::format("ONNX Runtime reads no {} model", title));
  if (source_.is_outline()) throw CaseFailure(Status::unsupported, source_.why_not_onnx("this"));
  return runtimes_.reference_config(source_.runnable_path(runtimes_.scratch()), source_.model());
}

Reference WorkloadBuilder::load_original() { return {runtimes_, reference_config()}; }

// A runtime can change the fixed batch of a model in its own format, with no rewrite of the file.
bool WorkloadBuilder::is_reshaped(int64_t batch) const {
  const auto has_batch = [](const InputPlan& input) { return input.batch_axis.has_value(); };
  return source_.format().is_native && !plan_.batch_is_open && batch != plan_.batch &&
         std::ranges::any_of(plan_.inputs, has_batch);
}

SessionConfig WorkloadBuilder::reference_at(int64_t batch) {
  SessionConfig config = reference_config();
  if (!is_reshaped(batch)) return config;
  for (const InputPlan& input : at_batch(plan_, batch).inputs)
    config.input_shapes[input.name] = input.shape;
  return config;
}

SessionConfig WorkloadBuilder::reference_for(const Workload& work) {
  return source_.is_onnx() ? runtimes_.reference_config(work.model_path, source_.model())
                           : reference_at(work.batch);
}

const FeedPlan& WorkloadBuilder::plan() {
  if (std::exchange(plan_was_tried_, true) ||
      std::ranges::none_of(plan_.inputs, &InputPlan::shape_guessed)) {
    return plan_;
  }
  try {
    Reference original = load_original();
    plan_ = plan_inputs(source_.model(), options_, [&](const FeedPlan& guess) {
      try {
        original.run(generate_inputs(guess, options_.seed));
        return true;
      } catch (const CaseFailure& failure) {
        if (failure.status == Status::timeout) throw;
        return false;
      }
    });
  } catch (const CaseFailure&) {
    // Another runtime may still take the model, so the guess of shape inference stands.
    return plan_;
  }
  return plan_;
}

void WorkloadBuilder::take_shapes(const std::map<std::string, Shape>& shapes) {
  if (shapes.empty()) return;
  InputOptions options = options_;
  for (const auto& [name, shape] : shapes) options.shapes[name] = shape;
  try {
    plan_ = plan_inputs(source_.model(), options);
  } catch (const InputError&) {
    return;
  }
  options_ = std::move(options);
  plan_was_tried_ = false;
  for (const auto& [name, shape] : shapes) taken_shapes_[name] = shape;
}

OpenBatch WorkloadBuilder::try_batch(int64_t batch) try {
  Reference original = load_original();
  if (single_runs_.empty()) {
    const Model& model = source_.model();
    std::vector<SingleRuns> runs = {
        run_distinct(original, model, plan(), distinct_samples, options_.seed)};
    append(runs, run_further(original, model, plan_, most_tried_samples, options_.seed));
    single_runs_ = std::move(runs);
  }
  if (purpose_ == Purpose::deployment && telling_outputs(single_runs_[0].outputs).empty()) {
    throw NoDropIn(fmt::format(
        "its batch is unchecked, as on the inputs that were tried {}; pass real ones with --inputs",
        describe_idle(single_runs_[0].outputs)));
  }
  std::optional<Reference> reshaped;
  if (is_reshaped(batch)) reshaped.emplace(runtimes_, reference_at(batch));
  const auto try_at = [&](const SingleRuns& runs, int64_t size) {
    return try_open_batch(reshaped ? *reshaped : original, source_.model(), plan_, runs, size);
  };
  // Other values show whether it mixes at any size, so a sweep tries them once, and in a small
  // batch.
  for (; single_runs_.size() > 1; single_runs_.pop_back()) {
    const SingleRuns& runs = single_runs_.back();
    if (try_at(runs, reshaped ? batch : std::ssize(runs.outputs)) == OpenBatch::mixes_samples)
      return OpenBatch::mixes_samples;
  }
  return try_at(single_runs_.front(), batch);
} catch (const CaseFailure& failure) {
  if (is_reshaped(batch) && failure.is_at_limit()) throw;
  if (is_reshaped(batch)) return OpenBatch::fails;
  // The row will have no reference either, and says why.
  return OpenBatch::works;
}

bool WorkloadBuilder::takes_batch(int64_t batch) {
  if (batch == plan().batch) return true;
  if (is_reshaped(batch) && !open_batches_.contains(batch)) open_batches_[batch] = try_batch(batch);
  if (is_reshaped(batch)) return open_batches_[batch] == OpenBatch::works;
  if (!plan_.batch_is_open) return false;
  // Single runs cannot be stacked where a table of offsets divides one axis among the samples.
  if (plan_.is_packed()) return true;
  if (!open_batches_.contains(batch))
    open_batches_[batch] = try_batch(batch == open_batch ? some_batch : batch);
  if (open_batches_[batch] != OpenBatch::mixes_samples)
    return open_batches_[batch] == OpenBatch::works;
  // An axis that only its place marks as the batch may be time, and the user's own shapes or
  // samples are what they mean to feed to this file.
  return batch == plan_.default_batch &&
         std::ranges::none_of(plan_.inputs, [&](const InputPlan& input) {
           return input.batch_axis &&
                  (options_.batch_axes.contains(input.name) ||
                   contains(lower(declared_axis(source_.model(), input, *input.batch_axis).name),
                            "batch"));
         });
}

std::optional<Warning> WorkloadBuilder::mixing_warning(int64_t batch) {
  if (entry_or(open_batches_, batch, OpenBatch::works) != OpenBatch::mixes_samples)
    return std::nullopt;
  return make_warning(warning::mixes_samples, takes_batch(batch)
                                                  ? "and is used as it is"
                                                  : "so it was rewritten to keep them apart");
}

Batcher& WorkloadBuilder::batcher() {
  source_.require_onnx<UnsupportedError>("a change of its fixed batch");
  const auto settle = [&] {
    try {
      return Batcher(runtimes_, source_, plan(), options_, purpose_);
    } catch (const CaseFailure& failure) {
      throw CaseFailure(
          failure.status,
          fmt::format(
              "cannot change the batch, as the original model does not run on ONNX Runtime: {}",
              failure.what()));
    }
  };
  return batcher_.make(settle).value();
}

void WorkloadBuilder::check_room(int64_t batch) const {
  double bytes = 0;
  for (const InputPlan& input : at_batch(plan_, batch).inputs) {
    bytes += static_cast<double>(element_count(input.shape)) *
             (is_numeric(input.type) ? traits(input.type).bits / 8.0 : 32);
  }
  const double limit = runtimes_.settings().limits.memory_bytes;
  if (copies_of_inputs * bytes <= limit) return;
  throw CaseFailure(
      Status::failed,
      fmt::format("out of memory: the inputs alone take {}, and the limit is {}; try a "
                  "smaller batch, or raise --max-memory",
                  format_bytes(bytes), format_bytes(limit)));
}

std::string WorkloadBuilder::input_advice() const {
  if (const auto guessed = guessed_inputs(plan_); !guessed.empty()) {
    return fmt::format(
        "no guess for the size of {} ran; set it with --shape or --dim, or pass --inputs",
        quote_list(guessed));
  }
  std::vector<std::string> generated;
  for (const InputPlan& input : plan_.inputs) {
    if (!input.constraint.empty()) return "check the values given: " + input.constraint;
    if (input.fill.kind != Fill::Kind::samples) generated.push_back(input.name);
  }
  if (generated.empty()) return "";
  return fmt::format(
      "the generated values of {} may not suit the model; pass --value, --range or --inputs",
      quote_list(generated));
}

Checks::Reference WorkloadBuilder::add_reference(Workload& work) {
  Checks::Reference original;
  try {
    const auto model = std::make_shared<Reference>(runtimes_, reference_at(work.batch));
    original = as_reference(model);
    work.reference = model->run(work.inputs.path());
  } catch (const CaseFailure& failure) {
    if (original && !failure.is_at_limit()) work.advice = input_advice();
    work.unchecked = failure.what();
  }
  return original;
}

void WorkloadBuilder::add_other_sizes(Workload& work, Checks& checks) const {
  int64_t others = 0;
  // A rewrite has fixed the batch, and most likely the sizes too.
  const bool takes_them = work.rewritten.path().empty();
  for (const FeedPlan& plan : other_sizes_) {
    others += std::max(given_samples(plan), plan.batch);
    if (takes_them) checks.add(given_calls(plan, {}, options_.seed));
  }
  if (others == 0) return;
  work.warnings.add(warning::other_sizes,
                    plural(std::max(given_samples(plan_), plan_.batch), "sample"),
                    plural(others, "sample"),
                    takes_them ? "went into the error" : "went unused, as the batch was rewritten");
}

void WorkloadBuilder::add_checks(Workload& work, Checks::Reference loaded) try {
  if (original_ != nullptr) loaded = nullptr;
  work.checks = nullptr;
  work.baseline.reset();
  if (original_ == nullptr && work.reference && source_.is_onnx() && !is_quantised(source_.model()))
    work.baseline = runtimes_.reference_config(work.model_path, source_.model(), true);
  if (work.is_random || (original_ == nullptr && !work.reference)) return;
  const auto open_own = [this,
                         config = original_ == nullptr ? reference_for(work) : SessionConfig{}] {
    return open_reference(runtimes_, config);
  };
  const auto checks = std::make_shared<Checks>(
      original_ != nullptr ? open_original(runtimes_, *original_, *this, work) : open_own,
      std::move(loaded));
  checks->add(timed_calls(work), original_ != nullptr ? std::nullopt : work.reference);
  // One call cannot show that the outputs follow generated inputs.
  const auto is_drawn = [](const InputPlan& input) {
    return input.fill.kind == Fill::Kind::random;
  };
  if (!has_samples(work.plan) && std::ranges::any_of(work.plan.inputs, is_drawn))
    checks->add_witness(generate_inputs(work.plan, options_.seed + 1));
  add_other_sizes(work, *checks);
  const auto is_exercised = [&] { return !leaves_idle(checks->expected(0), checks->telling()); };
  for (const auto variants_of : {usual_variants, further_variants}) {
    if (is_exercised()) break;
    for (const Variant& variant : variants_of(source_.model(), work.plan)) {
      if (!is_exercised()) checks->add_if_telling(guessed_calls(variant, {}, options_.seed));
    }
  }
  checks->close();
  work.checks = checks;
} catch (const CaseFailure& failure) {
  work.unchecked = failure.what();
  if (original_ != nullptr) work.baseline.reset();
}

void WorkloadBuilder::replace_inputs(Workload& work, const TensorMap& inputs,
                                     std::vector<InputRecord> fed) {
  ScratchFile pack(runtimes_.scratch().new_path(".pack"));
  write_pack(pack.path(), inputs);
  try {
    // A rewritten model has been checked against single runs by now, so it can stand for them.
    if (work.reference) work.reference = Reference(runtimes_, reference_for(work)).run(pack.path());
  } catch (const CaseFailure&) {
    return;
  }
  work.inputs = std::move(pack);
  work.fed = std::move(fed);
  add_input_digests(work);
  add_checks(work);
}

Workload WorkloadBuilder::workload(int64_t batch) {
  plan();
  check_room(batch);
  Workload work{.model_name = source_.name(),
                .inputs = ScratchFile(runtimes_.scratch().new_path(".pack")),
                .batch = batch,
                .changes = source_.changes()};
  Checks::Reference loaded;
  if (takes_batch(batch)) {
    work.model_path = source_.runnable_path(runtimes_.scratch());
    if (const auto advise = source_.format().conversion_advice)
      work.advice = "if the runtime cannot read it, " + advise(source_.name());
    write_pack(work.inputs.path(), generate_inputs(at_batch(plan_, batch), options_.seed));
    if (is_reshaped(batch)) {
      work.changes.push_back(fmt::format(
          "batch changed from {} by the runtime, and checked against single runs", plan_.batch));
    }
    loaded = add_reference(work);
    describe_inputs(at_batch(plan_, batch), work);
  } else {
    const BatchedModel model = batcher().rewrite(batch);
    work.rewritten = source_.stage(model.model, runtimes_.scratch());
    work.model_path = work.rewritten.path();
    work.rewrite_digest = digest(Blob(fingerprint_of(options_)));
    auto [inputs, expected] = batcher().check(model, work.model_path, batch);
    write_pack(work.inputs.path(), inputs);
    // Mapped from a file, so that many workloads do not add up in memory.
    const ScratchFile outputs(runtimes_.scratch().new_path(".pack"));
    write_pack(outputs.path(), expected);
    work.reference = read_pack(outputs.path());
    append(work.changes, batcher().describe(model));
    work.warnings = batcher().warnings(model);
    describe_inputs(at_batch(batcher().plan(), batch), work);
  }
  if (const auto mixing = mixing_warning(batch)) work.warnings.add(*mixing);
  const auto is_doubtful = [&](const InputPlan& input) {
    return input.shape.size() == 3 && input.batch_axis == 0U && !input.batch_axis_is_sure;
  };
  if (plan_.batch > 1 && !options_.file_batch && std::ranges::all_of(plan_.inputs, is_doubtful))
    work.warnings.add(warning::batch_axis_guessed, plan_.batch);
  for (const Hazard& hazard : find_hazards(source_.model())) {
    if (hazard.affects_timing) work.warnings.add(warning::hazard, hazard.message);
    if (hazard.kind == "random") work.is_random = true;
  }
  add_checks(work, std::move(loaded));
  return work;
}

}  // namespace infermeter
