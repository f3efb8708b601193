#include "predict/profile_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <future>

#include "base/decode_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "predict/features.hpp"
#include "predict/profile_fields.hpp"

namespace infermeter {

INFERMETER_NEEDED_FIELDS(WholeStep, scale, kernel_ms, call_ms)
INFERMETER_NEEDED_FIELDS(LaunchCosts, host_ms, device_ms)
NLOHMANN_JSON_SERIALIZE_ENUM(Conversion, {{Conversion::own, "own"},
                                          {Conversion::all, "all"},
                                          {Conversion::products, "products"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Int8Kernels, {{Int8Kernels::products, "products"},
                                           {Int8Kernels::chained, "chained"},
                                           {Int8Kernels::integer_only, "integer_only"}})
// It has more fields, which a file does not hold as they are.
INFERMETER_NEEDED_FIELDS(Setting, backend, runtime_version, device, precision, threads, scope,
                         conversion, instruction_set, fixes_shapes, has_context, reference_ms,
                         profiler_ms, validation)

namespace {

constexpr std::string_view format_name = "infermeter-profile";
constexpr std::string_view digest_key = R"("digest":")";
constexpr size_t digest_length = 16;
constexpr int max_nesting = 16;
constexpr size_t max_profile_bytes = size_t{1} << 29U;

[[noreturn]] void refuse(const std::string& fault) {
  throw InputError(fault + "; calibrate or import it again");
}

// The length of the string that `text` starts with, with its quotes.
size_t quoted_length(std::string_view text) {
  for (size_t end = text.find('"', 1); end != std::string_view::npos;
       end = text.find('"', end + 1)) {
    const size_t backslashes = end - 1 - text.find_last_not_of('\\', end - 1);
    if (backslashes % 2 == 0) return end + 1;
  }
  return text.size();
}

// Of all but the digest itself and the white space between values, which an editor may change.
std::string digest_of(std::string_view text) {
  std::string kept;
  kept.reserve(text.size());
  while (!text.empty()) {
    const size_t length = text.front() == '"' ? quoted_length(text) : 1;
    if (text.front() > ' ') kept += text.substr(0, length);
    text.remove_prefix(length);
  }
  const size_t at = kept.find(digest_key);
  if (at != std::string::npos) kept.erase(at + digest_key.size(), digest_length);
  return digest(Blob(std::move(kept)));
}

// Trees and rows are lines of text, which are many times quicker to read than JSON's own numbers.
std::string tree_text(const Tree& tree) {
  std::string text = std::to_string(tree.splits.size());
  for (const auto& [feature, threshold] : tree.splits) {
    text += fmt::format(" {} {}", feature, static_cast<float>(threshold));
  }
  for (const double leaf : tree.leaves) text += fmt::format(" {}", std::lround(leaf * 1e4));
  return text;
}

template <class Number>
Number take_number(std::string_view& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number)) refuse("it holds a damaged number");
  text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
  return number;
}

Tree read_tree(std::string_view text) {
  const auto depth = take_number<size_t>(text);
  if (depth > max_tree_depth) refuse("it holds a tree that is too deep");
  Tree tree{std::vector<Tree::Split>(depth), std::vector<double>(size_t{1} << depth)};
  for (auto& [feature, threshold] : tree.splits) {
    feature = take_number<size_t>(text);
    threshold = take_number<float>(text);
    if (feature >= tree_features().size()) refuse("a tree needs a feature that is not known");
  }
  for (double& leaf : tree.leaves) leaf = take_number<int16_t>(text) / 1e4;
  return tree;
}

Json model_json(const KernelModel& model) {
  Json json = model;
  json.update({{"prices", Json::object()}, {"trees", Json::array()}});
  for (size_t term = 0; term < model.prices.size(); ++term) {
    if (model.prices[term] > 0) json["prices"][cost_terms()[term].name] = model.prices[term];
  }
  for (const Tree& tree : model.trees) json["trees"].push_back(tree_text(tree));
  return json;
}

KernelModel read_model(const JsonReader& io) {
  auto model = io.as<KernelModel>();
  model.prices.resize(cost_terms().size());
  for (const auto& [name, price] : io["prices"].as<std::map<std::string, double>>()) {
    const auto term = std::ranges::find(cost_terms(), name, &Quantity::name);
    if (term == cost_terms().end()) refuse("it prices " + quote(name) + ", which is not known");
    if (price < 0) refuse("it holds a negative price");
    model.prices[term - cost_terms().begin()] = price;
  }
  model.trees =
      io["trees"].map_items([](const JsonReader& tree) { return read_tree(tree.text()); });
  return model;
}

Json models_json(const KernelModels& models) {
  Json json = Json::object();
  for (const auto& [name, model] : models) json[name] = model_json(model);
  return json;
}

KernelModels read_models(const JsonReader& io) {
  KernelModels models;
  for (size_t index = 0; index < io.member_count(); ++index) {
    const JsonReader model = io.member(index);
    models[std::string(model.key())] = read_model(model);
  }
  return models;
}

Json sample_json(const Sample& sample) {
  Json json = {{"name", sample.name}, {"ms", or_null(sample.ms)}, {"rows", Json::array()}};
  if (sample.is_generated) json["is_generated"] = true;
  for (const auto& [key, ms, launches] : sample.rows) {
    json["rows"].push_back(key + "=" + (ms ? fmt::format("{}", *ms) : "") +
                           (ms && launches ? fmt::format(" {}", *launches) : ""));
  }
  return json;
}

TableRow read_row(const JsonReader& io) {
  const std::string_view text = io.text();
  const size_t sign = text.rfind('=');
  if (sign == std::string::npos) refuse("it holds a row with no time");
  std::string_view figures = text.substr(sign + 1);
  TableRow row{std::string(text.substr(0, sign))};
  for (std::optional<double>* figure : {&row.ms, &row.launches}) {
    if (!figures.empty()) *figure = take_number<double>(figures);
    if (figure->value_or(0) < 0) refuse("it holds a time that cannot be");
  }
  return row;
}

Sample read_sample(const JsonReader& io, ProfileUse use) {
  Sample sample{.name = io["name"].as<std::string>()};
  io.field("is_generated", sample.is_generated);
  if (use == ProfileUse::any || !sample.is_generated) sample.rows = io["rows"].map_items(read_row);
  io.field("ms", sample.ms);
  if (sample.ms.value_or(1) <= 0) refuse("it holds a time that cannot be");
  return sample;
}

Json setting_json(const Setting& setting) {
  Json json = setting;
  json["whole"] = setting.fit.whole;
  json["int8"] = setting.int8;
  if (!setting.int8_costs.empty()) json["int8_costs"] = setting.int8_costs;
  json["reference_threads"] = setting.reference_threads;
  if (setting.has_finer_context) json["has_finer_context"] = true;
  if (setting.knows_only_cnns) json["knows_only_cnns"] = true;
  if (setting.sequence_factor > 1) json["sequence_factor"] = setting.sequence_factor;
  if (setting.has_device_times) json["has_device_times"] = true;
  if (const auto [low, high] = setting.placement_factors; low < high)
    json["placement_factors"] = setting.placement_factors;
  if (setting.fit.common_error < 1) json["common_error"] = setting.fit.common_error;
  if (setting.pooled_share > 0) json["pooled_share"] = setting.pooled_share;
  json["rules"] = {{"yes", Json::array()}, {"no", Json::array()}};
  for (const auto& [question, is_so] : setting.rules) {
    json["rules"][is_so ? "yes" : "no"].push_back(question);
  }
  json["fallback"] = model_json(setting.fit.fallback);
  json["models"] = models_json(setting.fit.models);
  if (setting.fit.whole.launch) {
    json["launch"] = *setting.fit.whole.launch;
    json["launch_counts"] = models_json(setting.fit.launch_counts);
  }
  json["table"] = Json::array();
  for (const Sample& sample : setting.table) json["table"].push_back(sample_json(sample));
  return json;
}

// Some stored files leave to the name of their back end what others have fields for.
void derive_from_backend(Setting& setting) {
  if (setting.backend == "openvino") setting.int8 = Int8Kernels::chained;
  if (setting.backend != "ort") return;
  setting.int8 = Int8Kernels::integer_only;
  setting.has_launch_times =
      is_accelerator(setting.device) && setting.reference_ms > 0 && !setting.has_finer_context;
}

Setting read_setting(const JsonReader& io, ProfileUse use) {
  auto setting = io.as<Setting>();
  io.need("whole", setting.fit.whole);
  io.field("has_finer_context", setting.has_finer_context);
  io.field("knows_only_cnns", setting.knows_only_cnns);
  io.field("launch", setting.fit.whole.launch);
  io.field("sequence_factor", setting.sequence_factor);
  io.field("placement_factors", setting.placement_factors);
  io.field("common_error", setting.fit.common_error);
  io.field("pooled_share", setting.pooled_share);
  io.field("has_device_times", setting.has_device_times);
  setting.reference_threads = setting.threads;
  io.field("reference_threads", setting.reference_threads);
  derive_from_backend(setting);
  io.field("int8", setting.int8);
  io.field("int8_costs", setting.int8_costs);
  if (std::ranges::any_of(setting.int8_costs, [](const auto& cost) { return cost.second < 0; }))
    refuse("it holds a negative price");
  const auto [low, high] = setting.validation.factors;
  const auto [scale, kernel_ms, call_ms, launch] = setting.fit.whole;
  const auto [host_ms, device_ms] = launch.value_or(LaunchCosts{});
  if (low > 1 || high < 1 || std::min(setting.threads, setting.reference_threads) < 1 ||
      setting.sequence_factor < 1 || setting.placement_factors.low < 0 ||
      setting.fit.common_error > 1 ||
      std::min({low, setting.pooled_share, setting.fit.common_error, scale, kernel_ms, call_ms,
                host_ms, device_ms, setting.reference_ms}) < 0) {
    refuse("it holds a figure that cannot be");
  }
  for (const bool is_so : {true, false}) {
    for (const auto& question : io["rules"][is_so ? "yes" : "no"].as<std::vector<std::string>>())
      setting.rules[question] = is_so;
  }
  setting.fit.fallback = read_model(io["fallback"]);
  setting.fit.models = read_models(io["models"]);
  if (setting.fit.whole.launch) setting.fit.launch_counts = read_models(io["launch_counts"]);
  setting.table =
      io["table"].map_items([&](const JsonReader& each) { return read_sample(each, use); });
  return setting;
}

void check_format(const JsonReader& io, std::future<std::string> digest) {
  if (!io.has("format") || io["format"].text() != format_name) {
    throw InputError("it is no device profile; `calibrate` and `profiles import` make one");
  }
  const auto schema = io["schema"].as<double>();
  if (schema != 1 && schema != profile_schema) {
    throw InputError(
        fmt::format("it has schema {}, and this version reads up to {}; upgrade infermeter", schema,
                    profile_schema));
  }
  if (!io.has("digest") || io["digest"].text() != digest.get())
    refuse("it was changed after it was written");
  const auto features = io["features"].as<std::vector<std::string>>();
  const auto known = tree_features().first(std::min(features.size(), tree_features().size()));
  const std::string columns = std::string(io["columns"].text()) + " ";
  if (!(key_columns() + " ").starts_with(columns) || !contains(columns, " footprint ") ||
      !std::ranges::equal(features, known, {}, {}, &Quantity::name)) {
    throw InputError(
        "it describes kernels in a way that this version does not; upgrade infermeter");
  }
}

}  // namespace

std::string write_profile(const DeviceProfile& profile) {
  // A profile is made to be passed on.
  std::optional<Environment> machine = profile.machine;
  if (machine) machine->host.clear();
  Json json = {{"format", format_name},
               {"schema", profile_schema},
               {"digest", std::string(digest_length, '0')},
               {"device", profile.device},
               {"origin", profile.origin},
               {"machine", or_null(machine)},
               {"columns", key_columns()},
               {"features", Json::array()},
               {"settings", Json::array()}};
  for (const Quantity& feature : tree_features()) json["features"].push_back(feature.name);
  for (const Setting& setting : profile.settings) json["settings"].push_back(setting_json(setting));
  std::string text = json.dump(0, ' ', true, Json::error_handler_t::replace) + "\n";
  return text.replace(text.find(std::string(digest_length, '0')), digest_length, digest_of(text));
}

DeviceProfile parse_profile(std::string_view text, ProfileUse use) {
  if (text.size() > max_profile_bytes) throw InputError("it is past the limit of 512 MB");
  auto digest = std::async([text] {
    return is_utf16(text) ? digest_of(decode_text(text)) : digest_of(without_byte_order_mark(text));
  });
  const JsonDocument document(text, max_nesting);
  const JsonReader io(document);
  check_format(io, std::move(digest));
  DeviceProfile profile{.settings = io["settings"].map_items(
                            [&](const JsonReader& each) { return read_setting(each, use); })};
  io.need("device", profile.device);
  io.need("origin", profile.origin);
  io.field("machine", profile.machine);
  if (profile.settings.empty()) refuse("it holds no setting");
  return profile;
}

DeviceProfile load_profile(const Path& path, ProfileUse use) {
  DeviceProfile profile = load_document(
      path, "profile", [&](std::string_view text) { return parse_profile(text, use); });
  profile.name = path.string();
  return profile;
}

std::optional<DeviceProfile> load_profile_to_replace(const Path& path) {
  std::error_code absent;
  if (is_stream(path) || std::filesystem::file_size(path, absent) == 0 || absent) return {};
  try {
    return load_profile(path);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}. Remove the file, or write to another", error.what()));
  }
}

}  // namespace infermeter
