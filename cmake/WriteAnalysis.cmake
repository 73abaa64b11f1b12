# Run at every build: packs the Python package in SOURCE as OUTPUT. pip builds a folder in place,
# which a read-only installation forbids, but unpacks an archive elsewhere.

cmake_minimum_required(VERSION 3.20)

string(REGEX REPLACE "[][*?]" "[\\0]" literal "${SOURCE}")
file(GLOB_RECURSE files RELATIVE "${SOURCE}" "${literal}/analysis/src/gemmscale/*")
list(FILTER files EXCLUDE REGEX "/__pycache__/")
execute_process(COMMAND "${CMAKE_COMMAND}" -E tar czf "${OUTPUT}" analysis/pyproject.toml ${files}
                WORKING_DIRECTORY "${SOURCE}" COMMAND_ERROR_IS_FATAL ANY)
