#include "board_data.hpp"

#include "base/lists.hpp"
#include "predict/imports/importing.hpp"
#include "published_table.hpp"

namespace infermeter {
namespace {

// Earlier runs timed other versions of the graphs.
constexpr std::string_view first_year = "2020";
constexpr std::string_view int8_suffix = "_int8";

class Reader {
 public:
  explicit Reader(Path folder) : folder_(std::move(folder)) {}

  BoardData run() {
    data_.credits = {
        {"ncnn", "times that ncnn's contributors published in Tencent/ncnn (BSD-3-Clause)"},
        {"paddle", "times that were published with Paddle Lite and PaddleSlim (Apache-2.0)"}};
    read_ncnn();
    read_paddle_lite();
    read_operator_table();
    return std::move(data_);
  }

 private:
  BoardTimes& times_of(const Board& board, Precision precision) {
    const auto place = static_cast<size_t>(
        std::ranges::find(data_.boards, board.name, &Board::name) - data_.boards.begin());
    if (place == data_.boards.size()) data_.boards.push_back(board);
    for (BoardTimes& times : data_.times) {
      if (times.board == place && times.precision == precision) return times;
    }
    return data_.times.emplace_back(place, precision);
  }

  static double time_in(const Table& table, const CsvRow& row, const std::string& column) {
    const double ms = table.number(row, column);
    if (ms == 0) table.refuse(row, "no network takes 0 ms");
    return ms;
  }

  static Board ncnn_board(const Table& table, const CsvRow& row, std::string name) {
    const auto cell = [&](const std::string& column) { return table.cell(row, column); };
    Board board{.title = cell("device"), .runtime = "ncnn", .source = "ncnn"};
    if (!contains(board.title, cell("soc"))) board.title += " (" + cell("soc") + ")";
    if (cell("unit") == "gpu") {
      board.name = name + "-gpu-ncnn";
      board.title += ", " + cell("gpu") + " through Vulkan";
      board.device = "gpu";
      return board;
    }
    board.threads = std::lround(table.number(row, "threads"));
    if (cell("powersave") == "1") name += "-little";
    board.name = fmt::format("{}-{}t-ncnn", name, board.threads);
    board.title += ", " + plural(board.threads, "thread");
    if (!cell("core").empty()) board.title += " on " + cell("core");
    return board;
  }

  // Runs are never averaged. Of two that would share a name, the first is kept.
  void read_ncnn() {
    const Table names(folder_ / "board_names.csv");
    const Table table(folder_ / "ncnn_times.csv");
    std::map<std::string, std::string> runs;
    for (const CsvRow& name : names.body()) {
      for (const CsvRow& row : table.body()) {
        const auto cell = [&](const std::string& column) { return table.cell(row, column); };
        if (cell("device") != names.cell(name, "device") || cell("date") < first_year) continue;
        const Board board = ncnn_board(table, row, names.cell(name, "name"));
        std::string network = cell("network");
        const bool is_int8 = network.ends_with(int8_suffix);
        // ncnn leaves an int8 network to the CPU, even in a run on the GPU.
        if (runs.try_emplace(board.name, cell("run")).first->second != cell("run") ||
            (is_int8 && board.device == "gpu")) {
          continue;
        }
        if (is_int8) network.resize(network.size() - int8_suffix.size());
        times_of(board, is_int8 ? Precision::int8 : Precision::fp32).networks_ms[network] =
            time_in(table, row, "min_ms");
      }
    }
  }

  static Board paddle_board(const std::string& name, const std::string& device, int64_t threads) {
    return {.name = fmt::format("{}-{}t-paddlelite", name, threads),
            .title = device + ", " + plural(threads, "thread"),
            .runtime = "paddle-lite",
            .threads = threads,
            .source = "paddle"};
  }

  void read_paddle_lite() {
    const Table table(folder_ / "paddle_lite_times.csv");
    for (const CsvRow& row : table.body()) {
      const Board board = paddle_board(table.cell(row, "name"), table.cell(row, "device"),
                                       std::lround(table.number(row, "threads")));
      const bool is_int8 = table.cell(row, "precision") == "int8";
      times_of(board, is_int8 ? Precision::int8 : Precision::fp32)
          .networks_ms[table.cell(row, "network")] = time_in(table, row, "ms");
    }
  }

  // Operators that take next to no time there were folded away, or are below the clock's step.
  void read_operator_table() {
    static constexpr double least_ms = 0.003;
    const Setting setting =
        import_profile({.files = {folder_ / "rk3288_threads_4_power_mode_0.pkl"}})
            .profile.settings.front();
    auto& rows =
        times_of(paddle_board("rk3288", "RK3288", setting.threads), setting.precision).operators;
    rows = setting.table.front().rows;
    std::erase_if(rows, [](const TableRow& row) { return row.ms < least_ms; });
  }

  Path folder_;
  BoardData data_;
};

}  // namespace

BoardData read_board_data(const Path& folder) { return Reader(folder).run(); }

}  // namespace infermeter
