#pragma once

#include <fmt/format.h>

#include <array>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "stand_ins/tensorrt/library.hpp"

namespace infermeter::stand_in {

/// An argument as the log shows it. Addresses are left out.
template <class Value>
std::string shown(const Value& value) {
  if constexpr (std::is_same_v<Value, const char*>) {
    return fmt::format(" {}", value);
  } else if constexpr (std::is_same_v<Value, trt::Dims>) {
    return " " + format_shape(to_shape(value));
  } else if constexpr (std::is_pointer_v<Value>) {
    return "";
  } else {
    return fmt::format(" {}", static_cast<int64_t>(value));
  }
}

/// A virtual table. A slot that is not filled records its number and returns zero.
class Table {
 public:
  Table() { fill(std::make_index_sequence<slots>()); }

  template <class Function>
  void set(size_t slot, Function* function) {
    words_.at(head + slot) = reinterpret_cast<void*>(function);
  }
  void* const* start() const { return &words_[head]; }

 private:
  static constexpr size_t head = 2;  // the offset to the whole object, and its type
  static constexpr size_t slots = 128;

  template <size_t Slot>
  static intptr_t undeclared() {
    record(fmt::format("undeclared {}", Slot));
    return 0;
  }

  template <size_t... Slot>
  void fill(std::index_sequence<Slot...> /*slots*/) {
    // The bindings ask each object for its type.
    words_[1] = const_cast<std::type_info*>(&typeid(Table));
    (set(Slot, &undeclared<Slot>), ...);
  }

  std::array<void*, head + slots> words_{};
};

/// What a caller takes for a `Face`. `Self` derives from it, and has a static `kind` and a static
/// `define`, which calls `method` for each of its methods.
template <class Self, class Face>
class Object : public Face {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  static Self& of(Face* face) { return static_cast<Self&>(*face); }

 private:
  /// `Body` is a lambda that captures nothing, and takes the object and the arguments.
  template <class Result, class... Arguments, class Body>
  static void method(const char* name, trt::Method<Face, Result(Arguments...)> declared,
                     Body /*body*/) {
    const uint32_t slot = declared.slot.in(major_version());
    static const std::string label = fmt::format("{}.{} {}", Self::kind, name, slot);
    methods().set(
        slot, +[](trt::Interface* called, Arguments... arguments) -> Result {
          record((label + ... + shown(arguments)));
          return Body{}(owner_of(called), arguments...);
        });
  }

  static constexpr bool is_wrapper = std::is_base_of_v<trt::Wrapper, Face>;

  struct Inner : trt::Interface {
    Object* owner;
  };

  friend Self;
  Object() {
    [[maybe_unused]] static const bool defined = define_once();
    if constexpr (is_wrapper) {
      this->table = outer().start();
      this->implementation = &inner_;
    } else {
      this->table = methods().start();
    }
  }

  static Table& methods() {
    static Table table;
    return table;
  }

  static Table& outer() {
    static Table table;
    return is_wrapper ? table : methods();
  }

  static Self& owner_of(trt::Interface* called) {
    if constexpr (is_wrapper) return of(static_cast<Inner*>(called)->owner);
    return of(static_cast<Face*>(called));
  }

  static bool define_once() {
    if constexpr (requires { Face::deleter; }) {
      outer().set(
          Face::deleter.in(major_version()), +[](Face* face) {
            record(fmt::format("{}.deleter {}", Self::kind, Face::deleter.in(major_version())));
            delete &of(face);
          });
    }
    Self::define();
    return true;
  }

  Inner inner_{{methods().start()}, this};
};

}  // namespace infermeter::stand_in
