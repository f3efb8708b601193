#include "backends/onnxruntime/trace.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/lists.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

constexpr std::string_view kernel_suffix = "_kernel_time";

// The trace looks like JSON, but 1.24 writes names as they are, quotes and line ends included. So
// it is read by its fixed punctuation.
struct Event {
  int64_t thread;
  int64_t start_us;
  int64_t length_us;
  std::string_view name;
  std::string_view arguments;
};

// A string's own search stops at every quote, with which most marks start.
size_t place_of(std::string_view text, std::string_view mark) {
  const void* found =
      text.empty() ? nullptr : memmem(text.data(), text.size(), mark.data(), mark.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

std::string_view after(std::string_view text, std::string_view mark) {
  const size_t at = place_of(text, mark);
  return at == std::string_view::npos ? "" : text.substr(at + mark.size());
}

std::string_view before(std::string_view text, std::string_view mark) {
  return text.substr(0, place_of(text, mark));
}

// Takes what stands before the mark, and the mark, off the text.
std::string_view take_before(std::string_view& text, std::string_view mark) {
  const std::string_view taken = before(text, mark);
  text.remove_prefix(std::min(taken.size() + mark.size(), text.size()));
  return taken;
}

int64_t number_after(std::string_view head, std::string_view mark) {
  const std::string_view digits = after(head, mark);
  int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

std::vector<Event> events_in(std::string_view trace) {
  constexpr std::string_view event_start = R"({"cat" :)";
  std::vector<Event> events;
  for (take_before(trace, event_start); !trace.empty(); take_before(trace, event_start)) {
    const std::string_view head = take_before(trace, R"(,"name" :")");
    events.push_back({.thread = number_after(head, R"("tid" :)"),
                      .start_us = number_after(head, R"("ts" :)"),
                      .length_us = number_after(head, R"("dur" :)"),
                      .name = take_before(trace, R"(","args" : {)"),
                      .arguments = take_before(trace, "\n")});
  }
  return events;
}

std::string argument(const Event& event, const std::string& key) {
  return std::string(before(after(event.arguments, '"' + key + R"(" : ")"), "\""));
}

struct Operand {
  std::string_view type;
  std::string_view shape;
};

// From `[{"float":[2]},{"uint8":[3]}]`. Weights that a kernel has packed for itself are missing.
std::vector<Operand> operands(const Event& event, const std::string& side) {
  std::vector<Operand> found;
  std::string_view list = after(event.arguments, '"' + side + R"(_type_shape" : [)");
  while (list.starts_with("{\"")) {
    found.push_back({before(list.substr(2), "\""), before(after(list, ":"), "}")});
    list = after(list, "}");
    if (list.starts_with(',')) list.remove_prefix(1);
  }
  return found;
}

// Later releases escape names. One that no escaping could have made is taken as it stands.
std::string unescaped(std::string_view name) {
  constexpr std::string_view escapes = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::string text;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == '"') return std::string(name);
    if (name[i] != '\\') {
      text += name[i];
      continue;
    }
    const size_t kind = ++i < name.size() ? escapes.find(name[i]) : std::string_view::npos;
    if (kind == std::string_view::npos) return std::string(name);
    text += meanings[kind];
  }
  return text;
}

bool computes_in_integers(std::string_view op) {
  constexpr std::array starts = {"QLinear",  "QGemm",       "QAttention",     "QEmbedLayerNorm",
                                 "QOrdered", "NhwcMaxPool", "DynamicQuantize"};
  return contains(op, "Integer") ||
         std::ranges::any_of(starts, [&](const char* start) { return op.starts_with(start); });
}

std::string precision_by_types(const std::vector<Operand>& inputs, bool widens) {
  for (const auto& [type, shape] : inputs) {
    if (type == "float") return "fp32";
    if (type == "float16") return widens ? "fp32" : "fp16";
    if (type == "bfloat16") return widens ? "fp32" : "bf16";
    if (type == "double") return "";
    // The floats that follow such an operand are its scales.
    if (type == "int8" || type == "uint8") return "int8";
  }
  return "";
}

std::string kernel_precision(const Event& event, Kernel& kernel, const GraphFile& graph_file) {
  const std::string provider = argument(event, "provider");
  const bool on_cpu = provider == "CPUExecutionProvider";
  // The others compile parts of the graph, and do as they please inside.
  if (!on_cpu && provider != "CUDAExecutionProvider" && provider != "ROCMExecutionProvider") {
    return "";
  }
  if (computes_in_integers(kernel.op)) return "int8";
  const std::vector<Operand> inputs = operands(event, "input");
  // With small weights that it could pack, accuracy level 4 quantises the activations too. In every
  // other case the weights are widened.
  if (kernel.op == "MatMulNBits" && on_cpu && (inputs.size() < 2 || inputs[1].type != "uint8")) {
    kernel.graph_file = graph_file();
  }
#ifdef __x86_64__
  return precision_by_types(inputs, on_cpu);
#else
  return precision_by_types(inputs, false);
#endif
}

Kernel kernel_of(const Event& event, const GraphFile& graph_file) {
  Kernel kernel{.name = unescaped(event.name.substr(0, event.name.size() - kernel_suffix.size())),
                .op = argument(event, "op_name")};
  for (const Operand& output : operands(event, "output"))
    kernel.outputs.push_back(parse_shape(output.shape).value_or(Shape{}));
  kernel.precision = kernel_precision(event, kernel, graph_file);
  return kernel;
}

// One execution of a node.
struct Step {
  const Event* event;
  std::string place;  // the node's index in its graph, then those of the nodes around it
  int64_t own_us;
  std::optional<Busy> device{};
};

// `events` are those since the run before, and end with the run's own.
std::vector<Step> steps_of_run(std::span<const Event> events) {
  const int64_t run_start = events.back().start_us;
  std::vector<Step> steps;
  bool subgraph_ended = false;
  for (const Event& event : events) {
    const int64_t start = event.start_us;
    if (event.name == "SequentialExecutor::Execute") subgraph_ended = start >= run_start;
    if (start < run_start || !event.name.ends_with(kernel_suffix)) continue;
    Step step{&event, argument(event, "node_index"), event.length_us};
    // An event is written when it ends, so the steps inside this one came just before it.
    for (auto inner = steps.rbegin(); subgraph_ended && inner != steps.rend(); ++inner) {
      if (inner->event->thread != event.thread) continue;
      if (inner->event->start_us < start) break;
      step.own_us -= inner->own_us;
      inner->place += " in " + step.place;
    }
    subgraph_ended = false;
    step.own_us = std::max<int64_t>(step.own_us, 0);
    steps.push_back(std::move(step));
  }
  return steps;
}

std::vector<std::span<const Event>> runs_in(const std::vector<Event>& events) {
  std::vector<std::span<const Event>> runs;
  auto first = events.begin();
  for (auto event = events.begin(); event != events.end(); ++event) {
    if (event->name != "model_run") continue;
    runs.emplace_back(first, event + 1);
    first = event + 1;
  }
  return runs;
}

// The trace rounds a start and a length down to whole microseconds.
HostSpan span_of(const Event& event, const TraceActivity& activity) {
  const int64_t start = activity.start_ns + 1000 * event.start_us;
  return {start, start + 1000 * (event.length_us + 1)};
}

// Gives the GPU's steps their device times. Returns for each run the time of the work that was
// launched outside its steps, since the run before.
std::vector<double> take_device_times(std::span<const std::span<const Event>> runs,
                                      std::vector<std::vector<Step>>& steps,
                                      const TraceActivity& activity) {
  std::vector<HostSpan> spans;
  int64_t since = activity.start_ns;
  for (size_t run = 0; run < runs.size(); ++run) {
    for (const Step& step : steps[run]) spans.push_back(span_of(*step.event, activity));
    const int64_t end = span_of(runs[run].back(), activity).end_ns;
    spans.push_back({std::exchange(since, end), end});
  }
  // Rounding can put the end of a span before that of one inside it.
  for (size_t i = 1; i < spans.size(); ++i)
    spans[i].end_ns = std::max(spans[i].end_ns, spans[i - 1].end_ns);
  const std::vector<Busy> all_busy = busy_by_span(spans, activity.work);
  std::vector<double> outside_ms;
  auto busy = all_busy.begin();
  for (std::vector<Step>& run : steps) {
    for (Step& step : run) {
      if (argument(*step.event, "provider") != "CPUExecutionProvider") step.device = *busy;
      ++busy;
    }
    outside_ms.push_back(busy++->ms);
  }
  return outside_ms;
}

}  // namespace

std::vector<Kernel> kernels_in_trace(std::string_view trace, const GraphFile& graph_file,
                                     const TraceActivity* activity) {
  const std::vector<Event> events = events_in(trace);
  const std::vector<std::span<const Event>> runs = runs_in(events);
  if (runs.empty()) return {};
  std::vector<std::vector<Step>> steps = map_list(runs, steps_of_run);
  std::vector<double> transfers_ms(runs.size());
  if (activity != nullptr) transfers_ms = take_device_times(runs, steps, *activity);
  // The first run plans the memory, and the second allocates it.
  const ptrdiff_t unsettled = std::min<ptrdiff_t>(std::ssize(runs) - 1, 2);
  steps.erase(steps.begin(), steps.begin() + unsettled);
  transfers_ms.erase(transfers_ms.begin(), transfers_ms.begin() + unsettled);
  std::vector<Kernel> kernels;
  std::vector<std::vector<double>> times_ms;  // by kernel, then by run
  std::map<std::pair<std::string, std::string_view>, size_t> indices;
  for (size_t run = 0; run < steps.size(); ++run) {
    for (const Step& step : steps[run]) {
      const auto [entry, is_new] =
          indices.try_emplace({step.place, step.event->name}, kernels.size());
      if (is_new) {
        kernels.push_back(kernel_of(*step.event, graph_file));
        times_ms.emplace_back(steps.size(), 0.0);
      }
      times_ms[entry->second][run] +=
          step.device ? step.device->ms : static_cast<double>(step.own_us) / 1000;
      if (step.device && run + 1 == steps.size())
        kernels[entry->second].launches += static_cast<double>(step.device->launches);
    }
  }
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i].ms = median(times_ms[i]);
  if (const double ms = median(transfers_ms); ms > 0)
    kernels.push_back({.name = "Transfers", .op = "Transfers", .ms = ms});
  return kernels;
}

}  // namespace infermeter
