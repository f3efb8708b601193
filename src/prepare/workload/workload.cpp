#include "prepare/workload/workload.hpp"

#include "inputs/generate.hpp"

namespace infermeter {

std::vector<InputRecord> record_inputs(const FeedPlan& plan) {
  std::vector<InputRecord> records;
  records.reserve(plan.inputs.size());
  for (const InputPlan& input : plan.inputs) {
    records.push_back({input.name, std::string(name_of(input.type)), input.shape, input.batch_axis,
                       input.shape_guessed, describe_values(input)});
  }
  return records;
}

}  // namespace infermeter
