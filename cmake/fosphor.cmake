# Installs the stand-in for gr-fosphor, and never over a real one.

set(alias "${PROJECT_SOURCE_DIR}/python/afterglow/fosphor/alias")
set(module_dir "${GR_PYTHON_DIR}/gnuradio/fosphor")
file(GLOB blocks RELATIVE "${alias}" "${alias}/*.yml")
list(TRANSFORM blocks PREPEND share/gnuradio/grc/blocks/ OUTPUT_VARIABLE targets)

install(CODE "set(targets [[${module_dir}/__init__.py;${targets}]])")
install(CODE [[
    foreach(target IN LISTS targets)
        get_filename_component(path "${target}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
        set(path "$ENV{DESTDIR}${path}")
        if(EXISTS "${path}")
            file(READ "${path}" start LIMIT 64)
            if(NOT start MATCHES "^# Installed by gr-afterglow")
                message(FATAL_ERROR "${path} belongs to a real gr-fosphor; remove that first.")
            endif()
        endif()
    endforeach()
]])
install(FILES "${alias}/__init__.py.in" DESTINATION "${module_dir}" RENAME __init__.py)
install(DIRECTORY "${alias}/" DESTINATION share/gnuradio/grc/blocks FILES_MATCHING PATTERN "*.yml")
