#pragma once

#include <memory>
#include <string>

#include "base/library.hpp"

namespace infermeter {

/// CPython inside this process, through the few functions of its stable ABI that are needed. It is
/// never shut down. Methods throw RunError with the text of a Python exception.
class Python {
 public:
  /// Holds one reference.
  using Object = std::unique_ptr<void, void (*)(void*)>;

  /// Starts as `executable` would, with `path` for its modules. Throws UnsupportedError.
  Python(const Path& library, const std::string& executable, const std::string& path);

  Object import(const char* module) const;
  Object attribute(const Object& object, const char* name) const;
  Object call(const Object& function) const { return own(call_(function.get())); }
  /// Calls a method with one string.
  Object call(const Object& object, const char* method, const std::string& argument) const;
  std::string text(const Object& object) const;

 private:
  Object own(void* reference) const;

  Library library_;
  void* (*call_)(void*);
  void (*release_)(void*);
};

}  // namespace infermeter
