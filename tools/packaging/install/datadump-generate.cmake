# datadump_generate(<target> [SCHEMAS] <schema>... [LANGUAGE CXX|C] [OUTPUT_DIRECTORY <dir>] [IMPORT_DIRECTORIES <dir>...])
#
# Adds the code of the schemas and of their imports to <target>, which becomes a static library unless it exists. Only
# the generator knows which files the imports give, so it runs when CMake does, and a changed schema runs CMake again.
function(datadump_generate)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "TARGET;LANGUAGE;OUTPUT_DIRECTORY" "SCHEMAS;IMPORT_DIRECTORIES")
  if(NOT given_TARGET)
    list(POP_FRONT given_UNPARSED_ARGUMENTS given_TARGET)
  endif()
  list(APPEND given_SCHEMAS ${given_UNPARSED_ARGUMENTS})
  if(NOT given_SCHEMAS)
    message(FATAL_ERROR "datadump_generate needs a target and at least one schema")
  endif()
  if(NOT given_LANGUAGE OR given_LANGUAGE STREQUAL "CXX")
    set(language cpp)
    set(standard cxx_std_20)
  elseif(given_LANGUAGE STREQUAL "C")
    set(language c)
    set(standard c_std_99)
  else()
    message(FATAL_ERROR "datadump_generate: LANGUAGE is CXX or C, not ${given_LANGUAGE}")
  endif()
  if(NOT given_OUTPUT_DIRECTORY)
    set(given_OUTPUT_DIRECTORY "${given_TARGET}_generated")
  endif()
  get_filename_component(output "${given_OUTPUT_DIRECTORY}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")

  set(fresh "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${given_TARGET}.datadump")
  file(REMOVE_RECURSE "${fresh}")
  list(TRANSFORM given_IMPORT_DIRECTORIES PREPEND "--include=")
  execute_process(
    COMMAND "${DATADUMP_GEN}" generate ${given_SCHEMAS} ${given_IMPORT_DIRECTORIES} -o "${fresh}" --depfile "${fresh}.d"
            --language ${language}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "datadump-gen failed for ${given_TARGET}: ${status}")
  endif()

  file(READ "${fresh}.d" rule)
  separate_arguments(schemas UNIX_COMMAND "${rule}")
  list(FILTER schemas INCLUDE REGEX "\\.(ya?ml|json)$")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${given_SCHEMAS} ${schemas} "${DATADUMP_GEN}")

  # A file that has not changed keeps its time, and is not compiled again.
  file(GLOB sources RELATIVE "${fresh}" "${fresh}/*")
  file(MAKE_DIRECTORY "${output}")
  foreach(name IN LISTS sources)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${fresh}/${name}" "${output}/${name}")
  endforeach()
  list(FILTER sources INCLUDE REGEX "\\.${language}$")
  list(TRANSFORM sources PREPEND "${output}/")

  if(NOT TARGET ${given_TARGET})
    add_library(${given_TARGET} STATIC)
  endif()
  target_sources(${given_TARGET} PRIVATE ${sources})
  target_include_directories(${given_TARGET} PUBLIC "$<BUILD_INTERFACE:${output}>")
  target_compile_features(${given_TARGET} PUBLIC ${standard})
endfunction()
