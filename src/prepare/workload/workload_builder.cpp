#include "prepare/workload/workload_builder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"
#include "graph/core/hazards.hpp"
#include "graph/core/operators.hpp"
#include "inputs/generate.hpp"
#include "prepare/workload/input_files.hpp"
#include "result/output_error.hpp"
#include "result/warning_kinds.hpp"

namespace infermeter {
namespace {

// The inputs are in memory at once as the scratch file, the worker's copy and a first activation.
constexpr double copies_of_inputs = 3;

// Whether an output of a batch is the single runs' outputs side by side, along the axis that grew.
bool is_side_by_side(Tensor batched, const std::vector<Tensor>& singles, double tolerance) {
  const Shape& single = singles.front().shape;
  if (single == batched.shape) return tensor_error(batched, singles.front()).rel_l2 <= tolerance;
  const auto grown = std::ranges::mismatch(single, batched.shape).in1;
  const auto axis = static_cast<size_t>(grown - single.begin());
  std::vector<Layout> layouts = {{.extra = true}, {.axis = axis, .extra = true}};
  if (grown != single.end()) layouts.push_back({axis, std::max<int64_t>(*grown, 1)});
  const std::vector<int64_t> order = sample_order(std::ssize(singles), std::ssize(singles));
  // Only the order of the elements matters, since a Squeeze gives a single sample another rank.
  batched.shape = {batched.size()};
  return std::ranges::any_of(layouts, [&](const Layout& layout) {
    Tensor joined = assemble_samples(singles, layout, 1, order);
    joined.shape = {joined.size()};
    return tensor_error(batched, joined).rel_l2 <= tolerance;
  });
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

WorkloadBuilder::WorkloadBuilder(Runtimes& runtimes, ModelSource& source, InputOptions options)
    : runtimes_(runtimes),
      source_(source),
      options_(std::move(options)),
      plan_(plan_inputs(source.model(), options_)) {}

SessionConfig WorkloadBuilder::reference_config() {
  if (const std::string_view title = source_.format().title; !title.empty())
    throw CaseFailure(Status::unsupported, fmt::format("ONNX Runtime reads no {} model", title));
  if (source_.is_outline()) throw CaseFailure(Status::unsupported, source_.why_not_onnx("this"));
  return runtimes_.reference_config(source_.runnable_path(runtimes_.scratch()), source_.model());
}

Reference WorkloadBuilder::load_original() { return {runtimes_, reference_config()}; }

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

// A model can declare an open batch and still have a batch of 1 written into its graph.
WorkloadBuilder::OpenBatch WorkloadBuilder::try_open_batch() {
  constexpr int64_t samples = 3;
  bool runs_singly = false;
  try {
    Reference original = load_original();
    const SingleRuns runs = run_distinct(original, plan(), samples, options_.seed);
    runs_singly = true;
    const TensorMap outputs =
        original.run(batch_inputs(runs, plan(), sample_order(samples, samples)));
    // Quantisation at run time shares its scales across a batch, on purpose.
    if (precision_of(source_.model()) == Precision::int8) return OpenBatch::works;
    const auto is_irregular = [](const Node& node) {
      return is_random(node) || is_data_dependent(node);
    };
    if (std::ranges::any_of(source_.model().graph.nodes, is_irregular)) return OpenBatch::works;
    const double tolerance = 10 * rounding_tolerance(source_.model());
    for (const auto& [name, tensor] : outputs) {
      std::vector<Tensor> singles;
      for (const TensorMap& run : runs.outputs) {
        if (run.contains(name)) singles.push_back(run.at(name));
      }
      // The parts of a sequence, and outputs that the data sizes, have no such simple form.
      const auto is_like_first = [&](const Tensor& each) {
        return each.shape == singles.front().shape;
      };
      const bool declared = has(source_.model().graph.outputs, name, &ValueInfo::name);
      if (!declared || !std::ranges::all_of(singles, is_like_first)) continue;
      if (!is_side_by_side(tensor, singles, tolerance)) return OpenBatch::mixes_samples;
    }
  } catch (const CaseFailure& failure) {
    if (runs_singly && !failure.is_at_limit()) return OpenBatch::fails;
  }
  return OpenBatch::works;
}

bool WorkloadBuilder::takes_batch(int64_t batch) {
  if (batch == plan().batch) return true;
  if (!plan_.batch_is_open) return false;
  if (!open_batch_) open_batch_ = try_open_batch();
  if (open_batch_ != OpenBatch::mixes_samples) return open_batch_ == OpenBatch::works;
  // A size that the user's own shapes or samples give is one that they mean to feed to this file.
  if (batch == plan_.default_batch) return true;
  try {
    // Running nodes per sample would time a slower model than the one that the user has.
    return !batcher().rewrite(open_batch).per_sample.empty();
  } catch (const std::runtime_error&) {
    return true;
  }
}

std::optional<Warning> WorkloadBuilder::mixing_warning(int64_t batch) {
  if (batch == 1 || open_batch_ != OpenBatch::mixes_samples) return std::nullopt;
  return make_warning(warning::mixes_samples, takes_batch(batch)
                                                  ? "and is used as it is"
                                                  : "so it was rewritten to keep them apart");
}

Batcher& WorkloadBuilder::batcher() {
  source_.require_onnx<UnsupportedError>("a change of its fixed batch");
  const auto settle = [&] {
    try {
      return Batcher(runtimes_, source_, plan(), options_.seed);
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

void WorkloadBuilder::add_reference(Workload& work) {
  bool loaded = false;
  try {
    Reference original = load_original();
    loaded = true;
    work.reference = original.run(work.inputs.path());
  } catch (const CaseFailure& failure) {
    if (loaded && !failure.is_at_limit()) work.advice = input_advice();
    work.unchecked = failure.what();
  }
}

void WorkloadBuilder::replace_inputs(Workload& work, const TensorMap& inputs,
                                     std::vector<InputRecord> fed) {
  ScratchFile pack(runtimes_.scratch().new_path(".pack"));
  write_pack(pack.path(), inputs);
  try {
    // A rewritten model has been checked against single runs by now, so it can stand for them.
    if (work.reference)
      work.reference = Reference(runtimes_, work.model_path, source_.model()).run(pack.path());
  } catch (const CaseFailure&) {
    return;
  }
  work.inputs = std::move(pack);
  work.fed = std::move(fed);
  add_input_digests(work);
}

Workload WorkloadBuilder::workload(int64_t batch) {
  plan();
  check_room(batch);
  Workload work{.model_name = source_.name(),
                .inputs = ScratchFile(runtimes_.scratch().new_path(".pack")),
                .batch = batch,
                .changes = source_.changes()};
  if (takes_batch(batch)) {
    work.model_path = source_.runnable_path(runtimes_.scratch());
    if (const auto advise = source_.format().conversion_advice)
      work.advice = "if the runtime cannot read it, " + advise(source_.name());
    write_pack(work.inputs.path(), generate_inputs(at_batch(plan_, batch), options_.seed));
    add_reference(work);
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
  return work;
}

}  // namespace infermeter
