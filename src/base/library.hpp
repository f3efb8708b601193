#pragma once

#include <optional>
#include "base/files.hpp"

namespace infermeter {

/// A shared library, loaded for the life of the process: runtimes leave threads behind that
/// outlive any handle.
class Library {
 public:
  /// Throws UnsupportedError with the loader's message.
  explicit Library(const Path& file);
  /// Nothing in place of that error.
  static std::optional<Library> try_load(const Path& file);
  /// Whether this process has loaded a library of that name already.
  static bool is_loaded(const char* name);

  /// Lets libraries that are loaded later call this one without naming it.
  const Library& share_symbols() const;

  /// Throws UnsupportedError when the library lacks the function.
  template <class Function>
  Function* function(const char* name) const {
    return reinterpret_cast<Function*>(symbol(name));
  }

  /// The file that the loader opened.
  Path path() const;

 private:
  void* symbol(const char* name) const;

  void* handle_;
};

}  // namespace infermeter
