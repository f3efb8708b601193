# use_optional_headers(TARGET VARIABLE WHEEL), where VARIABLE holds what find_path gave. Without the
# headers only backend.cpp is compiled, with INFERMETER_NO_HEADERS, and it makes a missing back end.
function(use_optional_headers target variable wheel)
  if(${variable})
    target_include_directories(${target} SYSTEM PRIVATE ${${variable}})
  else()
    message(WARNING "The headers of ${wheel} were not found, so that back end is left out. "
                    "Run `pip install ${wheel}` or set ${variable}.")
    set_target_properties(${target} PROPERTIES
      SOURCES backend.cpp COMPILE_DEFINITIONS INFERMETER_NO_HEADERS)
  endif()
endfunction()

# Each subfolder is a back end. Its runtime is loaded at run time, so it needs at most the headers.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src */CMakeLists.txt)
list(TRANSFORM folders REPLACE /CMakeLists.txt "")
foreach(folder IN LISTS folders)
  add_subdirectory(${PROJECT_SOURCE_DIR}/src/${folder})
endforeach()
add_layer(backends USES runtime ${folders})
