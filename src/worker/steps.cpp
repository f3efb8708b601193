#include "worker/steps.hpp"

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/error.hpp"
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

size_t StepRunner::run(Session& session, const Path& file, const Steps& steps) {
  StepWriter* results = nullptr;
  if (!steps.output_file.empty()) {
    results = &writers_.try_emplace(steps.output_file, steps.output_file).first->second;
    results->rewind();
  }
  const int64_t threads = results == nullptr ? session.effective().threads : 1;
  readers_.try_emplace(file, file).first->second.for_each_step(steps.count, [&](TensorMap& inputs) {
    for (const auto& [name, tensor] : carried_) inputs[name] = tensor;
    TensorMap outputs;
    log_.time([&] { outputs = session.run_on(inputs); });
    for (const auto& [input, output] : steps.state) {
      if (!outputs.contains(output))
        throw UnsupportedError("--state names " + quote(output) + ", which is no tensor");
      carried_[input] = with_own_bytes(outputs.at(output));
    }
    for (const std::string& name : steps.unread) outputs.erase(name);
    if (results != nullptr) return results->add_step(outputs);
    outputs.insert(inputs.begin(), inputs.end());
    summarise(outputs, steps.counts, threads, summaries_);
  });
  return results != nullptr ? results->size() : 0;
}

}  // namespace infermeter
