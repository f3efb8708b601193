#include "convert.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/scratch.hpp"
#include "base/signals.hpp"
#include "base/text.hpp"
#include "base/writing.hpp"
#include "log.hpp"
#include "npz_writer.hpp"

namespace infermeter::can {
namespace {

struct Donor {
  Log log;
  int64_t given = 0;
};

Row take_injected(Donor& donor, const Log& dos) {
  while (const auto row = donor.log.next()) {
    if (!row->injected) continue;
    ++donor.given;
    return *row;
  }
  throw InputError(fmt::format("{} ran out after {}; give a longer log, or shorten {}",
                               donor.log.name(), plural(donor.given, "injected row"), dos.name()));
}

// A packed row is its payload, then a byte that is 1 if it was injected.
constexpr size_t payload_bytes = sizeof(Payload);
constexpr size_t packed_bytes = payload_bytes + 1;
constexpr size_t rows_per_piece = size_t{1} << 16U;

template <class Item>
std::string_view bytes_of(const Item* items, size_t count) {
  return {reinterpret_cast<const char*>(items), count * sizeof(Item)};
}

// An array's size comes before its values, and a pipe can be read only once.
Blob pack_rows(Log& log, const Path& path) {
  AtomicFile packed(path);
  while (const auto row = log.next()) {
    packed.write(bytes_of(row->payload.data(), payload_bytes));
    packed.write(bytes_of(&row->injected, 1));
  }
  packed.commit(Durability::scratch);
  return map_file(path);
}

/// Gives `action` the packed rows of some frames at a time, so neighbouring pieces overlap.
template <class Action>
void for_each_piece(const Blob& packed, size_t frame_rows, const Action& action) {
  const size_t rows = packed.size() / packed_bytes;
  for (size_t first = 0; first + frame_rows <= rows; first += rows_per_piece) {
    const size_t count = std::min(rows_per_piece + frame_rows - 1, rows - first);
    const Blob piece = packed.slice(first * packed_bytes, count * packed_bytes);
    action(piece.view());
    piece.release_pages();
  }
}

void emit_values(std::string_view piece, size_t frame_rows, const ByteSink& sink) {
  std::vector<float> values;
  values.reserve(piece.size());
  for (; !piece.empty(); piece.remove_prefix(packed_bytes)) {
    for (const char byte : piece.substr(0, payload_bytes)) {
      values.push_back(static_cast<float>(static_cast<uint8_t>(byte)) / 255);
    }
  }
  const size_t frame_values = frame_rows * payload_bytes;
  for (size_t first = 0; first + frame_values <= values.size(); first += payload_bytes) {
    throw_if_interrupted();
    sink(bytes_of(&values[first], frame_values));
  }
}

void emit_labels(std::string_view piece, size_t frame_rows, const ByteSink& sink) {
  std::vector<int64_t> labels;
  size_t regular_run = 0;
  for (size_t row = 0; row < piece.size() / packed_bytes; ++row) {
    regular_run = piece[row * packed_bytes + payload_bytes] != 0 ? 0 : regular_run + 1;
    if (row + 1 >= frame_rows) labels.push_back(regular_run >= frame_rows ? 1 : 0);
  }
  sink(bytes_of(labels.data(), labels.size()));
}

}  // namespace

void write_labels(const Path& log, AtomicFile& out) {
  Log rows(log);
  for (int64_t index = 0; const auto row = rows.next(); ++index) {
    out.write(fmt::format(FMT_COMPILE("{} {}\n"), index, row->injected ? 'T' : 'R'));
  }
}

void write_mix(const Path& dos, const std::array<Path, 3>& others, uint64_t seed, AtomicFile& out) {
  Log base(dos);
  std::array<Donor, 3> donors{{{Log(others[0])}, {Log(others[1])}, {Log(others[2])}}};
  Random random(seed, "mix");
  int64_t injected = 0;
  while (auto row = base.next()) {
    if (row->injected && injected++ % 4 != 0) {
      row = take_injected(donors[random.integer(0, std::ssize(donors) - 1)], base);
    }
    out.write(row->text);
    out.write("\n");
  }
  // Otherwise the seed would decide whether a damaged log is noticed.
  for (Donor& donor : donors) {
    while (donor.log.next()) {
    }
  }
}

void write_arrays(const Path& log, std::optional<int64_t> frame_rows, AtomicFile& out) {
  Log rows(log);
  Scratch scratch;
  const Blob packed = pack_rows(rows, scratch.new_path(".rows"));
  const auto count = static_cast<int64_t>(packed.size() / packed_bytes);
  const int64_t height = frame_rows.value_or(1);
  if (count < height) {
    throw InputError(fmt::format("{} has {}, too few for --frame {}", rows.name(),
                                 plural(count, "row"), height));
  }
  const auto source = [&](auto emit) {
    return [&, emit](const ByteSink& sink) {
      for_each_piece(packed, height, [&](std::string_view piece) { emit(piece, height, sink); });
    };
  };
  const int64_t samples = count - height + 1;
  const int64_t width = payload_bytes;
  const Shape shape = frame_rows ? Shape{samples, 1, height, width} : Shape{samples, width};
  write_npz(
      {{"x", "<f4", shape, source(emit_values)}, {"labels", "<i8", {samples}, source(emit_labels)}},
      out);
}

}  // namespace infermeter::can
