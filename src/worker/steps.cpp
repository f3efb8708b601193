#include "worker/steps.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/error.hpp"
#include "base/tensor_pack.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

// Counting a network's activations takes as long as computing them, so it gets as many threads.
void summarise(const TensorMap& tensors, bool counts, int64_t most_threads,
               ValueSummaries& summaries) {
  constexpr size_t bytes_for_each_thread = size_t{1} << 20U;
  std::vector<std::pair<ValueSummary*, const Tensor*>> tasks;
  tasks.reserve(tensors.size());
  size_t bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    tasks.emplace_back(&summaries[name], &tensor);
    bytes += tensor.bytes.size();
  }
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < tasks.size(); i = next++)
      tasks[i].first->add(*tasks[i].second, counts);
  };
  const auto threads = static_cast<size_t>(std::max<int64_t>(most_threads, 1));
  std::vector<std::jthread> helpers(std::min(threads - 1, bytes / bytes_for_each_thread));
  for (std::jthread& helper : helpers) helper = std::jthread(work);
  work();
}

}  // namespace

void StepRunner::run(Session& session, const Path& file, const Steps& steps) {
  std::vector<TensorMap> results;
  for (TensorMap& inputs : read_steps(file, steps.count)) {
    for (const auto& [name, tensor] : carried_) inputs[name] = tensor;
    session.set_inputs(inputs);
    log_.time([&] { session.run(); });
    TensorMap outputs = session.outputs();
    for (const auto& [input, output] : steps.state) {
      if (!outputs.contains(output))
        throw UnsupportedError("--state names " + quote(output) + ", which is no tensor");
      carried_[input] = outputs.at(output);
    }
    if (!steps.output_file.empty()) {
      results.push_back(std::move(outputs));
      continue;
    }
    outputs.merge(inputs);
    summarise(outputs, steps.counts, session.effective().threads, summaries_);
  }
  if (!steps.output_file.empty()) write_steps(steps.output_file, results);
}

}  // namespace infermeter
