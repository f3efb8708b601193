// What each run.cpp needs: the settings, the inputs that were timed, and the timing.

#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

// What follows a backslash. infermeter writes `\u` for control characters only.
inline char read_escape(std::istream& in) {
  const char letter = static_cast<char>(in.get());
  const size_t control = std::string("bfnrt").find(letter);
  if (letter != 'u') return control == std::string::npos ? letter : "\b\f\n\r\t"[control];
  std::string digits(4, '0');
  in.read(digits.data(), 4);
  const int code = std::stoi(digits, nullptr, 16);
  if (code > 127) refuse("save settings.json as UTF-8, without \\u" + digits);
  return static_cast<char>(code);
}

inline Setting read_setting(std::istream& in) {
  Setting value;
  char first = 0;
  in >> first;
  if (first == '"') {
    for (char c = 0; in.get(c) && c != '"';) value.text += c == '\\' ? read_escape(in) : c;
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
  } catch (const std::ios::failure&) {
    refuse("settings.json is cut off or not JSON");
  }
}();

inline const std::string model_file = "./" + settings["model"].text;
inline const int streams = settings["streams"].number();
inline const std::vector<const char*> outputs = settings["outputs"].texts();
// For each input that carries state, the output that feeds it.
inline const Options state = settings["state"].members();

struct Input {
  const char* name;
  std::string type;
  std::vector<int64_t> shape;
  size_t offset, size;
};

inline const std::vector<Input> inputs = [] {
  std::vector<Input> all;
  for (const Setting& each : settings["inputs"].items) {
    all.push_back({each["name"].text.c_str(),
                   each["type"].text,
                   {},
                   std::stoull(each["offset"].text),
                   std::stoull(each["bytes"].text)});
    for (const char* size : each["shape"].texts()) all.back().shape.push_back(std::stoll(size));
    const Setting& axis = each["batch_axis"];
    if (axis.text != "null" && all.back().shape.at(axis.number()) != settings["batch"].number())
      refuse("batch is not that of the inputs; run tune again with --batch");
  }
  return all;
}();

// `state`, by the places of its inputs and outputs.
inline const std::map<size_t, size_t> state_places = [] {
  std::map<size_t, size_t> places;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto link = state.find(inputs[i].name);
    if (link == state.end()) continue;
    places[i] = std::find(outputs.begin(), outputs.end(), link->second) - outputs.begin();
  }
  return places;
}();

// The values that were timed. Put your own here.
inline void fill(const Input& input, void* data) {
  std::ifstream file("inputs.bin", std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.seekg(static_cast<std::streamoff>(input.offset));
  file.read(static_cast<char*>(data), static_cast<std::streamsize>(input.size));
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

inline void time_streams(std::function<void()> (*make_call)(), int argc, char** argv) {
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
      const std::function<void()> call = make_call();
      loaded[i].set_value();
      started.wait();
      time_calls(call, 0.2 * seconds);  // warms up
      timed[i] = time_calls(call, 0.8 * seconds);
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
