cmake_minimum_required(VERSION 3.16)
project(gr-afterglow LANGUAGES NONE)

include(cmake/python.cmake)
set(package_dir "${GR_PYTHON_DIR}/gnuradio/afterglow")

# First, so that a refusal leaves nothing half installed.
option(AFTERGLOW_AS_FOSPHOR "Also install as gnuradio.fosphor, and under gr-fosphor's GRC ids" OFF)
if(AFTERGLOW_AS_FOSPHOR)
    include(cmake/fosphor.cmake)
endif()

install(DIRECTORY python/afterglow/ DESTINATION "${package_dir}" PATTERN "__pycache__" EXCLUDE)
install(DIRECTORY kernels DESTINATION "${package_dir}")
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION share/gnuradio/examples/afterglow PATTERN "__pycache__" EXCLUDE)

file(READ apps/afterglow launcher)
string(REPLACE "/usr/bin/env python3" "${PYTHON_EXECUTABLE}" launcher "${launcher}")
file(WRITE "${PROJECT_BINARY_DIR}/bin/afterglow" "${launcher}")
install(PROGRAMS "${PROJECT_BINARY_DIR}/bin/afterglow" DESTINATION bin)

add_custom_target(uninstall
    COMMAND "${CMAKE_COMMAND}" "-DMANIFEST=${PROJECT_BINARY_DIR}/install_manifest.txt"
            -P "${PROJECT_SOURCE_DIR}/cmake/uninstall.cmake"
    VERBATIM)
