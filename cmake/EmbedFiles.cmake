# embed_files(TARGET HEADER header FUNCTION name FILES patterns...)
# Puts files in the program, so that an installed one needs no others. They may be large, or binary.
# It defines the function that the header declares, which gives each file's bytes by its name:
#   std::map<std::string_view, std::string_view> name();
function(embed_files target)
  cmake_parse_arguments(PARSE_ARGV 1 embed "" "HEADER;FUNCTION" "FILES")
  file(GLOB files CONFIGURE_DEPENDS ${embed_FILES})
  set(assembly "")
  set(declarations "")
  set(entries "")
  set(index 0)
  foreach(file IN LISTS files)
    cmake_path(GET file FILENAME name)
    math(EXPR index "${index} + 1")
    set(bytes infermeter_${embed_FUNCTION}_${index})
    string(APPEND assembly
      "${bytes}: .incbin \"${file}\"\n"
      "1: .balign 8\n"
      "${bytes}_size: .quad 1b - ${bytes}\n")
    string(APPEND declarations
      "[[gnu::visibility(\"hidden\")]] extern const char ${bytes}[];\n"
      "[[gnu::visibility(\"hidden\")]] extern const std::uint64_t ${bytes}_size;\n")
    string(APPEND entries "    {\"${name}\", {${bytes}, ${bytes}_size}},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${embed_FUNCTION}.cpp)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/embedded_files.cpp.in ${source} @ONLY)
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${files}" SKIP_UNITY_BUILD_INCLUSION ON)
  target_sources(${target} PRIVATE ${source})
endfunction()
