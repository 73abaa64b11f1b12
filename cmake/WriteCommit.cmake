# Run at every build: writes the commit of SOURCE to the header OUTPUT, if it has changed.

cmake_minimum_required(VERSION 3.20)

set(commit unknown)
if(EXISTS "${SOURCE}/.git")
  execute_process(COMMAND git describe --always --dirty --abbrev=12 --exclude=*
                  WORKING_DIRECTORY "${SOURCE}" RESULT_VARIABLE failed OUTPUT_VARIABLE described
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT failed)
    set(commit "${described}")
  endif()
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" CONTENT "#define GS_COMMIT \"@commit@\"\n" @ONLY)
