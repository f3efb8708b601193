// What each run.cpp needs: the settings, inputs to try, a check of the outputs, and the timing.

#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

using Options = std::map<std::string, std::string>;

[[noreturn]] inline void refuse(const std::string& fault) {
  std::fprintf(stderr, "error: %s\n", fault.c_str());
  std::_Exit(1);
}

// A value in settings.json. It is read here so that a program needs no library but its runtime.
struct Setting {
  std::string key;             // in the object around it
  std::string text;            // of a string, a number or a word
  std::vector<Setting> items;  // of an array or an object

  const Setting& operator[](const char* name) const {
    for (const Setting& item : items) {
      if (item.key == name) return item;
    }
    refuse(std::string("settings.json lacks ") + name);
  }

  int number() const { return std::stoi(text); }
  bool is_true() const { return text == "true"; }

  std::vector<const char*> texts() const {
    std::vector<const char*> all(items.size());
    for (size_t i = 0; i < items.size(); ++i) all[i] = items[i].text.c_str();
    return all;
  }

  // The members whose keys start with `prefix`, without it.
  Options members(const std::string& prefix = "") const {
    Options all;
    for (const Setting& item : items) {
      if (item.key.rfind(prefix, 0) == 0) all[item.key.substr(prefix.size())] = item.text;
    }
    return all;
  }
};

inline unsigned read_hex(std::istream& in) {
  std::string digits(4, '0');
  in.read(digits.data(), 4);
  return static_cast<unsigned>(std::stoul(digits, nullptr, 16));
}

// What follows a backslash, in UTF-8.
inline std::string read_escape(std::istream& in) {
  const char letter = static_cast<char>(in.get());
  const size_t control = std::string("bfnrt").find(letter);
  if (letter != 'u') return {control == std::string::npos ? letter : "\b\f\n\r\t"[control]};
  unsigned code = read_hex(in);
  const bool is_half_of_a_pair = code >> 10U == 0xD800U >> 10U;
  if (is_half_of_a_pair)
    code = 0x10000 + ((code & 0x3FFU) << 10U) + (read_hex(in.ignore(2)) & 0x3FFU);
  if (code < 0x80) return {static_cast<char>(code)};
  std::string bytes(code < 0x800 ? 2 : (code < 0x10000 ? 3 : 4), '\0');
  for (size_t i = bytes.size() - 1; i > 0; --i, code >>= 6U)
    bytes[i] = static_cast<char>(0x80U | (code & 0x3FU));
  bytes[0] = static_cast<char>(0xFF00U >> bytes.size() | code);
  return bytes;
}

inline Setting read_setting(std::istream& in) {
  Setting value;
  char first = 0;
  in >> first;
  if (first == '"') {
    for (char c = 0; in.get(c) && c != '"';)
      value.text += c == '\\' ? read_escape(in) : std::string(1, c);
  } else if (first == '[' || first == '{') {
    const char last = first == '[' ? ']' : '}';
    char mark = ',';
    if ((in >> std::ws).peek() == last) in >> mark;
    for (; mark != last; in >> mark) {
      const std::string key = first == '{' ? read_setting(in).text : "";
      if (first == '{') in >> mark;  // the colon
      value.items.emplace_back(read_setting(in)).key = key;
    }
  } else {
    for (value.text = first; in.peek() > ' ' && !std::strchr(",]}", in.peek());) {
      value.text += static_cast<char>(in.get());
    }
  }
  return value;
}

inline const Setting settings = [] {
  std::ifstream file("settings.json");
  if (!file) refuse("start this program in the folder of its settings.json");
  file.exceptions(std::ios::failbit);
  try {
    return read_setting(file);
  } catch (const std::exception&) {
    refuse("settings.json is cut off or not JSON");
  }
}();

inline const std::string model_file = "./" + settings["model"].text;
// The loader looks elsewhere for a name that has no folder.
inline std::string path_of(const std::string& file) { return std::filesystem::absolute(file); }
inline const int streams = settings["streams"].number();
inline const std::vector<const char*> outputs = settings["outputs"].texts();
// For each input that carries state, the output that feeds it.
inline const Options state = settings["state"].members();

using Shape = std::vector<int64_t>;

inline Shape shape_in(const Setting& list) {
  Shape shape;
  for (const char* size : list.texts()) shape.push_back(std::stoll(size));
  return shape;
}

inline size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
}

inline std::string format_shape(const Shape& shape) {
  std::string text;
  for (const int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

template <class Number>
double number_at(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return static_cast<double>(number);
}

inline double half_at(const char* bytes) {
  const auto bits = static_cast<unsigned>(number_at<uint16_t>(bytes));
  const int exponent = static_cast<int>(bits >> 10U & 31U);
  const double size = exponent == 31 ? INFINITY
                                     : std::ldexp((bits & 1023U) + (exponent > 0 ? 1024 : 0),
                                                  std::max(exponent, 1) - 25);
  return bits >> 15U != 0 ? -size : size;
}

struct NumberType {
  size_t size;
  double (*read)(const char*);
};

inline const std::map<std::string, NumberType> number_types = {
    {"float16", {2, half_at}},           {"float32", {4, number_at<float>}},
    {"float64", {8, number_at<double>}}, {"bool", {1, number_at<uint8_t>}},
    {"int8", {1, number_at<int8_t>}},    {"uint8", {1, number_at<uint8_t>}},
    {"int16", {2, number_at<int16_t>}},  {"uint16", {2, number_at<uint16_t>}},
    {"int32", {4, number_at<int32_t>}},  {"uint32", {4, number_at<uint32_t>}},
    {"int64", {8, number_at<int64_t>}},  {"uint64", {8, number_at<uint64_t>}}};

struct Input {
  const char* name;
  std::string type;
  Shape shape;
  std::string bytes;  // the elements, in row-major order; a zero byte ends each string
};
// In the order of settings.json.
using Inputs = std::vector<Input>;

struct Output {
  Shape shape;
  std::string bytes;
};

// Calling it runs the model once.
struct Call {
  std::function<void()> run;
  // A copy of the last run's output, by its place in `outputs`.
  std::function<Output(size_t)> output;

  void operator()() const { run(); }
};

inline std::string read_bytes(const char* name, const Setting& offset, size_t size) {
  std::string bytes(size, '\0');
  std::ifstream file(name, std::ios::binary);
  file.seekg(std::stoll(offset.text)).read(bytes.data(), static_cast<std::streamsize>(size));
  if (!file) refuse(std::string(name) + " is missing, or shorter than settings.json says");
  return bytes;
}

// Generated values, in the shapes that were timed. Give `make_call` your own in their place.
inline const Inputs sample_inputs = [] {
  Inputs all;
  for (const Setting& each : settings["inputs"].items) {
    all.push_back({each["name"].text.c_str(), each["type"].text, shape_in(each["shape"]),
                   read_bytes("inputs.bin", each["offset"], std::stoull(each["bytes"].text))});
    const Setting& axis = each["batch_axis"];
    if (axis.text != "null" && all.back().shape.at(axis.number()) != settings["batch"].number())
      refuse("batch is not that of the inputs; run tune again with --batch");
  }
  return all;
}();

// `state`, by the places of its inputs and outputs.
inline const std::map<size_t, size_t> state_places = [] {
  std::map<size_t, size_t> places;
  for (size_t i = 0; i < sample_inputs.size(); ++i) {
    const auto link = state.find(sample_inputs[i].name);
    if (link == state.end()) continue;
    places[i] = std::find(outputs.begin(), outputs.end(), link->second) - outputs.begin();
  }
  return places;
}();

// Throws for an input that the model does not take. Optional ones follow the others, and only ONNX
// Runtime can be given them.
inline void check_inputs(const Inputs& inputs, bool takes_optional = false) {
  const std::vector<Setting>& wanted = settings["inputs"].items;
  if (inputs.size() < wanted.size() || (inputs.size() > wanted.size() && !takes_optional))
    throw std::invalid_argument("this runtime takes the inputs that settings.json lists");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [name, type, shape, bytes] = inputs[i];
    const auto fail = [&](const std::string& fault) {
      throw std::invalid_argument(std::string("input '") + inputs[i].name + "' " + fault);
    };
    const bool is_text = type == "string";
    const size_t held = is_text ? std::count(bytes.begin(), bytes.end(), '\0') : bytes.size();
    if (held != count_of(shape) * (is_text ? 1 : number_types.at(type).size))
      fail("does not hold the elements of its shape, " + format_shape(shape));
    if (i >= wanted.size()) continue;
    if (wanted[i]["name"].text != name || wanted[i]["type"].text != type)
      fail("is in the place of '" + wanted[i]["name"].text + "', of " + wanted[i]["type"].text);
    const Shape takes = shape_in(wanted[i]["takes"]);
    const auto fits = [](int64_t size, int64_t want) { return want == size || want == -1; };
    if (wanted[i]["takes"].text == "null" ||
        std::equal(shape.begin(), shape.end(), takes.begin(), takes.end(), fits))
      continue;
    fail("must have the shape " + format_shape(takes) + ", not " + format_shape(shape) +
         (settings["fixed_shapes"].is_true()
              ? ", as it was compiled for that one; run tune again with --shape or --dim"
              : ""));
  }
}

inline void fill(const Input& input, void* data) {
  std::copy(input.bytes.begin(), input.bytes.end(), static_cast<char*>(data));
}

// The relative L2 error against one of the outputs under `check` in the settings.
inline double error_of(const Output& got, const Setting& known) {
  const NumberType& type = number_types.at(known["type"].text);
  if (got.bytes.size() != type.size * std::stoull(known["count"].text)) return INFINITY;
  const size_t kept = std::stoull(known["kept"].text);
  const std::string wanted = read_bytes("outputs.bin", known["offset"], kept * sizeof(double));
  double differences = 0, squares = 0;
  for (size_t i = 0; i < kept; ++i) {
    const double want = number_at<double>(&wanted[i * sizeof(double)]);
    differences += std::pow(type.read(&got.bytes[i * type.size]) - want, 2);
    squares += want * want;
  }
  return std::sqrt(differences / std::max(squares, 1e-6 * static_cast<double>(kept)));
}

// Holds a first call on the sample inputs to what the pick gave when it was tuned.
inline void check_outputs(const Call& call) {
  const Setting& check = settings["check"];
  uint64_t sum = 0;
  for (const Input& input : sample_inputs) {
    for (const char byte : input.bytes) sum += static_cast<unsigned char>(byte);
  }
  if (check.items.empty() || check["inputs_sum"].text != std::to_string(sum)) {
    std::fputs("the outputs of these inputs are not known, so none is checked\n", stderr);
    return;
  }
  call();
  for (const Setting& known : check["outputs"].items) {
    const std::string& name = known["name"].text;
    const size_t place = std::find(outputs.begin(), outputs.end(), name) - outputs.begin();
    const double error = error_of(call.output(place), known);
    if (error <= std::stod(check["limit"].text)) continue;
    refuse("output '" + name + "' is off by " + std::to_string(error) +
           " from what was tuned; check the runtime's version and settings.json, or run tune again "
           "here");
  }
}

inline std::vector<double> time_calls(const std::function<void()>& call, double seconds) {
  std::vector<double> times;
  auto before = std::chrono::steady_clock::now();
  double spent = 0;
  while (spent < seconds) {
    call();
    const auto now = std::chrono::steady_clock::now();
    spent += times.emplace_back(std::chrono::duration<double>(now - before).count());
    before = now;
  }
  return times;
}

inline void time_streams(Call (*make_call)(const Inputs&), int argc, char** argv) {
  if (streams < 1) refuse("streams must be 1 or more");
  const double seconds = argc > 1 ? std::max(std::strtod(argv[1], nullptr), 0.001) : 3;
  std::vector<std::promise<void>> loaded(streams);
  std::vector<std::vector<double>> timed(streams);
  std::promise<void> start;
  const std::shared_future<void> started = start.get_future();
  std::vector<std::thread> threads;
  // A GPU's runtime keeps state for each thread, so a stream stays on the one that loaded it.
  for (int i = 0; i < streams; ++i) {
    const std::future<void> is_loaded = loaded[i].get_future();
    threads.emplace_back([&, i, started] {
      try {
        const Call call = make_call(sample_inputs);
        if (i == 0) check_outputs(call);
        loaded[i].set_value();
        started.wait();
        time_calls(call.run, 0.2 * seconds);  // warms up
        timed[i] = time_calls(call.run, 0.8 * seconds);
      } catch (const std::exception& error) {
        refuse(error.what());
      }
    });
    is_loaded.wait();
  }
  start.set_value();
  for (std::thread& thread : threads) thread.join();
  std::vector<double> all;
  double calls_per_s = 0;
  for (const std::vector<double>& times : timed) {
    calls_per_s +=
        static_cast<double>(times.size()) / std::accumulate(times.begin(), times.end(), 0.0);
    all.insert(all.end(), times.begin(), times.end());
  }
  std::sort(all.begin(), all.end());
  std::printf("median %.5g ms per call, %.1f samples/s\n", 1000 * all[all.size() / 2],
              settings["batch"].number() * calls_per_s);
}
