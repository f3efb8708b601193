#pragma once

#include "base/files.hpp"

namespace infermeter {

/// A shared library, loaded for the life of the process: runtimes leave threads behind that
/// outlive any handle.
class Library {
 public:
  /// Throws UnsupportedError with the loader's message.
  explicit Library(const Path& file);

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
