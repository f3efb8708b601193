#include "predict/built_in/boards.hpp"

#include <fmt/format.h>

#include "base/lists.hpp"
#include "base/text.hpp"
#include "predict/built_in/files.hpp"
#include "predict/imports/slim_model.hpp"
#include "predict/profile_fields.hpp"

namespace infermeter {

INFERMETER_NEEDED_FIELDS(BoardFit, precision, scope, ranges, validation, prices)
INFERMETER_NEEDED_FIELDS(Board, name, title, runtime, device, threads, source, fits)

namespace {

// The one transformer among ncnn's published times takes up to this many times as long as the
// prices of the CNNs make it, on 19 runs in 20. Paddle Lite's times have none.
constexpr double sequence_factor = 6;

// What ncnn's converter and its optimiser fuse. Swish stays a layer of its own.
FusionRules ncnn_rules() {
  FusionRules rules = usual_fusion_rules();
  for (const std::string precision : {"fp32", "int8"}) {
    for (const std::string activation : {"HardSwish", "LeakyRelu", "Mish", "Sigmoid"})
      rules[join({"absorbed activation sole product", precision, "v0", activation}, " ")] = true;
  }
  rules["absorbed quantise"] = rules["absorbed DequantizeLinear"] = true;
  return rules;
}

std::string json_lines(const auto& items) {
  return "[\n" + join(map_list(items, [](const auto& item) { return Json(item).dump(); }), ",\n") +
         "\n]";
}

}  // namespace

std::string write_board_parameters(const BoardParameters& parameters) {
  return fmt::format("{{\n\"credits\": {},\n\"prices\": {},\n\"ranges\": {},\n\"boards\": {}\n}}\n",
                     Json(parameters.credits).dump(0), Json(board_prices().names()).dump(),
                     json_lines(parameters.ranges), json_lines(parameters.boards));
}

const BoardParameters& built_in_boards() {
  static const auto parameters = [] {
    constexpr int max_nesting = 8;
    const JsonDocument document(built_in_files().at("boards.json"), max_nesting);
    const JsonReader io(document);
    io.check(io["prices"].as<std::vector<std::string>>() == board_prices().names(),
             "has other prices than this program; write it again with fit-profiles");
    BoardParameters read;
    io.need("credits", read.credits);
    io.need("ranges", read.ranges);
    io.need("boards", read.boards);
    return read;
  }();
  return parameters;
}

Setting board_setting(const Board& board, Precision precision) {
  return {.backend = board.runtime,
          .device = board.device,
          .precision = precision,
          .threads = board.threads,
          .conversion = Conversion::all,
          .has_context = false,
          .knows_only_cnns = true,
          .sequence_factor = sequence_factor,
          .rules = board.runtime == "ncnn" ? ncnn_rules() : paddle_lite_rules()};
}

DeviceProfile board_profile(const BoardParameters& parameters, const Board& board) {
  DeviceProfile profile{.name = board.name,
                        .device = board.title,
                        .origin = "fitted on " + parameters.credits.at(board.source)};
  for (const BoardFit& fit : board.fits) {
    Setting& setting = profile.settings.emplace_back(board_setting(board, fit.precision));
    setting.scope = fit.scope;
    setting.fit =
        board_prices().spread(fit.prices, parameters.ranges.at(fit.ranges), fit.precision);
    setting.validation = fit.validation;
  }
  return profile;
}

}  // namespace infermeter
