#include "cli/flags.hpp"
#include "result/saved_comparison.hpp"

#include <algorithm>
#include <memory>

#include "cli/load_flags.hpp"
#include "cli/measuring.hpp"
#include "cli/values.hpp"
#include "result/gate.hpp"

namespace infermeter {
namespace {

struct Compare {
  Measuring job;
  std::vector<std::string> measuring_flags_used;

  Result read_saved(const std::vector<std::string>& files) const {
    if (!measuring_flags_used.empty()) {
      throw InputError(measuring_flags_used.front() + " has no effect on saved results; drop it");
    }
    if (job.resume) throw InputError("--resume has no effect on saved results; drop it");
    Result result = compare_saved(files[0], files[1]);
    job.outputs.check({files[0], files[1]});
    result.command = job.command_line;
    apply_gate(result, job.sweep.gate);
    job.outputs.finish(result);
    return result;
  }

  int run() {
    const std::vector<std::string>& sides = job.sweep.models;
    if (sides.size() != 2) throw InputError("compare takes two models or two saved results");
    const auto saved = std::ranges::count_if(sides, is_saved_result);
    if (saved == 1) {
      throw InputError(
          "cannot compare a model with a saved result; run `bench --json` on it first");
    }
    job.sweep.paired = true;
    return job.conclude(saved == 2 ? read_saved(sides) : job.run());
  }
};

}  // namespace

Command compare_command(const Context& context) {
  const auto compare = std::make_shared<Compare>(Measuring{context});
  auto groups = compare->job.flags(
      {"Comparison",
       {{"A_AND_B", "MODEL", "Two models, or two results saved with --json",
         onto(compare->job.sweep.models)},
        {"--max-slowdown", "5%", "Pass only when B is shown to be no slower than this",
         into(compare->job.sweep.gate.max_slowdown, read_share)},
        {"--max-difference", "E", "Pass only when B's outputs are within this of A's",
         into(compare->job.sweep.gate.max_difference, read_share)}}});
  groups.insert(groups.begin() + 2, load_flags(compare->job.sweep));
  // Saved results were measured already, so a flag that would change the measuring must not pass in
  // silence. The first group is the command's own, and the last is about output.
  note_uses(std::span(groups).subspan(1, groups.size() - 2), compare->measuring_flags_used);
  return {"compare",
          "Say whether model B is faster than model A",
          {"compare old.onnx new.onnx", "compare old.onnx new.onnx --max-slowdown 5%",
           "compare monday.json friday.json"},
          groups,
          [compare] { return compare->run(); },
          "--max-slowdown --max-difference --backend --threads --batch --shape --inputs --time "
          "--json --markdown --verbose"};
}

}  // namespace infermeter
