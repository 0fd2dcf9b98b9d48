# Sets PYTHON_EXECUTABLE to the Python that has GNU Radio, which may not be the first on PATH,
# and GR_PYTHON_DIR to the folder under the prefix where it looks for packages. Either can be given.

if(PYTHON_EXECUTABLE)
    set(candidates "${PYTHON_EXECUTABLE}")
else()
    file(TO_CMAKE_PATH "$ENV{PATH}" folders)
    foreach(folder IN LISTS folders ITEMS /usr/bin)
        list(APPEND candidates "${folder}/python3" "${folder}/python")
    endforeach()
endif()

foreach(candidate IN LISTS candidates)
    execute_process(COMMAND "${candidate}" -c "import sys, gnuradio.gr; print(sys.prefix, end='')"
                    RESULT_VARIABLE failed OUTPUT_VARIABLE python_prefix ERROR_QUIET)
    if(NOT failed)
        set(PYTHON_EXECUTABLE "${candidate}" CACHE FILEPATH "The Python that has GNU Radio" FORCE)
        break()
    endif()
endforeach()
if(failed)
    message(FATAL_ERROR "No Python that imports gnuradio was found. "
                        "Install GNU Radio 3.10, or pass -DPYTHON_EXECUTABLE=/path/to/its/python.")
endif()

# An environment such as conda's is its own prefix. The system's Python looks in /usr/local.
if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND NOT python_prefix STREQUAL "/usr")
    set(CMAKE_INSTALL_PREFIX "${python_prefix}" CACHE PATH "Where to install" FORCE)
endif()

if(NOT GR_PYTHON_DIR)
    execute_process(
        COMMAND "${PYTHON_EXECUTABLE}" -c "
import pathlib, site, sys, sysconfig
prefix = pathlib.Path(sys.argv[1])
folders = [*site.getsitepackages(), site.getusersitepackages()]
usual = sysconfig.get_path('purelib', 'nt' if sys.platform == 'win32' else 'posix_prefix', {'base': prefix})
inside = [pathlib.Path(f).relative_to(prefix) for f in (*folders, usual) if prefix in pathlib.Path(f).parents]
print(next(f for f in inside if f.parts[0].lower().startswith('lib')).as_posix(), end='')"
                "${CMAKE_INSTALL_PREFIX}"
        OUTPUT_VARIABLE GR_PYTHON_DIR)
endif()
message(STATUS "Installing for ${PYTHON_EXECUTABLE}, into ${GR_PYTHON_DIR} under ${CMAKE_INSTALL_PREFIX}")
