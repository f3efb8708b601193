#include "predict/imports/pickle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"

namespace infermeter {
namespace {

enum class Action {
  constant,  // pushes a value that has no argument
  text,      // pushes the bytes that follow a length
  unsigned_int,
  signed_int,
  long_int,  // a length, then that many bytes
  real,
  collect,  // makes a container of the items on top
  extend,   // moves the items on top into the container under them
  mark,
  drop,
  duplicate,
  put,
  memoize,
  get,
  skip,
  execute,
};

constexpr size_t to_mark = SIZE_MAX;

struct Opcode {
  char code;
  Action action;
  size_t size = 0;          // the bytes of its argument, or the items that it takes
  std::string_view word{};  // the type that it makes or fills, or the name of one that executes
};

// As Python's pickletools documents them.
constexpr auto opcodes = std::to_array<Opcode>({
    {'N', Action::constant, 0, "None"},
    {'\x88', Action::constant, 0, "bool"},
    {'\x89', Action::constant, 0, "bool"},
    {'}', Action::constant, 0, "dict"},
    {']', Action::constant, 0, "list"},
    {')', Action::constant, 0, "tuple"},
    {'\x8f', Action::constant, 0, "set"},
    {'\x8c', Action::text, 1, "str"},
    {'X', Action::text, 4, "str"},
    {'\x8d', Action::text, 8, "str"},
    {'U', Action::text, 1, "str"},
    {'T', Action::text, 4, "str"},
    {'C', Action::text, 1, "bytes"},
    {'B', Action::text, 4, "bytes"},
    {'\x8e', Action::text, 8, "bytes"},
    {'\x96', Action::text, 8, "bytearray"},
    {'K', Action::unsigned_int, 1, "int"},
    {'M', Action::unsigned_int, 2, "int"},
    {'J', Action::signed_int, 4, "int"},
    {'\x8a', Action::long_int, 1, "int"},
    {'\x8b', Action::long_int, 4, "int"},
    {'G', Action::real, 8, "float"},
    {'\x85', Action::collect, 1, "tuple"},
    {'\x86', Action::collect, 2, "tuple"},
    {'\x87', Action::collect, 3, "tuple"},
    {'t', Action::collect, to_mark, "tuple"},
    {'l', Action::collect, to_mark, "list"},
    {'d', Action::collect, to_mark, "dict"},
    {'\x91', Action::collect, to_mark, "frozenset"},
    {'s', Action::extend, 2, "dict"},
    {'u', Action::extend, to_mark, "dict"},
    {'a', Action::extend, 1, "list"},
    {'e', Action::extend, to_mark, "list"},
    {'\x90', Action::extend, to_mark, "set"},
    {'(', Action::mark},
    {'0', Action::drop, 1},
    {'1', Action::drop, to_mark},
    {'2', Action::duplicate},
    {'q', Action::put, 1},
    {'r', Action::put, 4},
    {'\x94', Action::memoize},
    {'h', Action::get, 1},
    {'j', Action::get, 4},
    {'\x95', Action::skip, 8},
    {'c', Action::execute, 0, "GLOBAL"},
    {'\x93', Action::execute, 0, "STACK_GLOBAL"},
    {'R', Action::execute, 0, "REDUCE"},
    {'b', Action::execute, 0, "BUILD"},
    {'i', Action::execute, 0, "INST"},
    {'o', Action::execute, 0, "OBJ"},
    {'\x81', Action::execute, 0, "NEWOBJ"},
    {'\x92', Action::execute, 0, "NEWOBJ_EX"},
    {'\x82', Action::execute, 0, "EXT1"},
    {'\x83', Action::execute, 0, "EXT2"},
    {'\x84', Action::execute, 0, "EXT4"},
    {'P', Action::execute, 0, "PERSID"},
    {'Q', Action::execute, 0, "BINPERSID"},
});

// Little-endian two's complement, of any length.
double signed_number(std::string_view bytes) {
  double value = !bytes.empty() && (static_cast<uint8_t>(bytes.back()) & 0x80U) != 0 ? -1 : 0;
  for (size_t at = bytes.size(); at-- > 0;) value = value * 256 + static_cast<uint8_t>(bytes[at]);
  return value;
}

// Objects refer to each other by index, so no nesting or cycle costs stack or memory.
class Machine {
 public:
  explicit Machine(std::string_view bytes) : bytes_(bytes) {}

  std::vector<PickleEntry> run() {
    check_protocol();
    for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
      const auto* opcode = std::ranges::find(opcodes, code, &Opcode::code);
      if (opcode == opcodes.end()) fail();
      step(*opcode);
    }
    if (stack_.size() != 1 || !marks_.empty()) fail();
    const Object& result = objects_[top()];
    if (result.value.type != "dict") {
      throw InputError(fmt::format(
          "it is a pickle of a Python {}, not of a dictionary from operators to milliseconds",
          result.value.type));
    }
    if (at_ != bytes_.size()) {
      throw InputError(fmt::format(
          "more follows the pickle's end at byte {}; keep each table in a file of its own", at_));
    }
    std::vector<PickleEntry> entries;
    for (size_t i = 0; i < result.items.size(); i += 2)
      entries.push_back({objects_[result.items[i]].value, objects_[result.items[i + 1]].value});
    return entries;
  }

 private:
  struct Object {
    PickleValue value;
    std::vector<size_t> items{};  // of a dictionary: keys and values in turn
  };

  void check_protocol() {
    if (!bytes_.starts_with('\x80')) {
      throw InputError(
          "it is not a pickle of protocol 2 to 5; write the table with pickle.dump(table, file, "
          "4)");
    }
    take(1);
    if (const uint64_t protocol = natural(1); protocol < 2 || protocol > 5) {
      throw InputError(fmt::format(
          "its pickle protocol is {}, not 2 to 5; write it with pickle.dump(table, file, 4)",
          protocol));
    }
  }

  void step(const Opcode& opcode) {
    const auto [code, action, size, word] = opcode;
    // clang-format off
    switch (action) {
      case Action::constant: push({word}); break;
      case Action::text: push({word, take(natural(size))}); break;
      case Action::unsigned_int: push({word, {}, static_cast<double>(natural(size))}); break;
      case Action::signed_int: push({word, {}, signed_number(take(size))}); break;
      case Action::long_int: push({word, {}, signed_number(take(natural(size)))}); break;
      case Action::real: push({word, {}, std::bit_cast<double>(__builtin_bswap64(natural(size)))}); break;
      case Action::collect:
      case Action::extend: fill(opcode); break;
      case Action::mark: marks_.push_back(stack_.size()); break;
      case Action::drop: pop(size); break;
      case Action::duplicate: stack_.push_back(top()); break;
      case Action::put: memo_[natural(size)] = top(); break;
      case Action::memoize: memo_.insert_or_assign(memo_.size(), top()); break;
      case Action::get: recall(natural(size)); break;
      case Action::skip: take(size); break;
      case Action::execute: refuse(opcode);
    }
    // clang-format on
  }

  void fill(const Opcode& opcode) {
    const std::vector<size_t> items = pop(opcode.size);
    if (opcode.action == Action::collect) push({opcode.word});
    Object& container = objects_[top()];
    if (container.value.type != opcode.word) fail();
    if (opcode.word != "dict") return;
    if (items.size() % 2 != 0) fail();
    container.items.insert(container.items.end(), items.begin(), items.end());
  }

  void push(const PickleValue& value) {
    stack_.push_back(objects_.size());
    objects_.push_back({value});
  }

  void recall(uint64_t slot) {
    if (!memo_.contains(slot)) fail();
    stack_.push_back(memo_.at(slot));
  }

  size_t reachable() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

  size_t top() const {
    if (reachable() == 0) fail();
    return stack_.back();
  }

  std::vector<size_t> pop(size_t count) {
    if (count == to_mark && !marks_.empty()) {
      count = reachable();
      marks_.pop_back();
    }
    if (count > reachable()) fail();
    std::vector<size_t> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::string_view take(uint64_t size) {
    if (size > bytes_.size() - at_) {
      throw InputError(
          fmt::format("it is cut off after {} bytes; download or copy it again", bytes_.size()));
    }
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  uint64_t natural(size_t size) {
    const std::string_view bytes = take(size);
    uint64_t value = 0;
    for (size_t at = size; at-- > 0;) value = value << 8U | static_cast<uint8_t>(bytes[at]);
    return value;
  }

  // The module and the name that an opcode would import, where they are at hand.
  std::string imported_by(const Opcode& opcode) const {
    std::vector<std::string> parts;
    if (opcode.word == "GLOBAL") parts = split(bytes_.substr(at_, 200), "\n");
    if (opcode.word == "STACK_GLOBAL" && stack_.size() >= 2) {
      for (const size_t item : {stack_[stack_.size() - 2], stack_.back()})
        parts.emplace_back(objects_[item].value.text.value_or("?"));
    }
    return parts.size() < 2 ? "" : " of " + quote(parts[0] + "." + parts[1]);
  }

  [[noreturn]] void refuse(const Opcode& opcode) const {
    throw InputError(fmt::format(
        "it is a pickle that imports or calls Python code ({}{} at byte {}), which is never run; a "
        "table is a plain dict of str to float, so if this one is yours, save {{key: float(ms) for "
        "key, ms in table.items()}}",
        opcode.word, imported_by(opcode), at_ - 1));
  }

  [[noreturn]] void fail() const {
    throw InputError(fmt::format("it is damaged near byte {}; download or copy it again", at_));
  }

  std::string_view bytes_;
  size_t at_ = 0;
  std::vector<Object> objects_;
  std::vector<size_t> stack_;
  std::vector<size_t> marks_;
  std::map<uint64_t, size_t> memo_;
};

}  // namespace

std::vector<PickleEntry> parse_pickled_dictionary(std::string_view bytes) {
  return Machine(bytes).run();
}

}  // namespace infermeter
