# Finds hwloc under HWLOC_ROOT, HWLOC_HOME, HWLOC_DIR or the system. Defines HWLOC::hwloc.

set(gs_hwloc_hints $ENV{HWLOC_HOME} $ENV{HWLOC_DIR})
find_path(HWLOC_INCLUDE_DIR hwloc.h HINTS ${gs_hwloc_hints} PATH_SUFFIXES include)
find_library(HWLOC_LIBRARY hwloc HINTS ${gs_hwloc_hints} PATH_SUFFIXES lib lib64)

if(HWLOC_INCLUDE_DIR)
  file(STRINGS "${HWLOC_INCLUDE_DIR}/hwloc.h" gs_hwloc_line REGEX "^#define HWLOC_API_VERSION ")
  string(REGEX MATCH "0x[0-9a-fA-F]+" gs_hwloc_api "${gs_hwloc_line}")
  math(EXPR HWLOC_VERSION "${gs_hwloc_api} >> 16")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(HWLOC REQUIRED_VARS HWLOC_LIBRARY HWLOC_INCLUDE_DIR
                                  VERSION_VAR HWLOC_VERSION)
if(NOT HWLOC_FOUND)
  # Forget one that is too old or half there, so that a corrected HWLOC_ROOT counts next time.
  unset(HWLOC_INCLUDE_DIR CACHE)
  unset(HWLOC_LIBRARY CACHE)
elseif(NOT TARGET HWLOC::hwloc)
  add_library(HWLOC::hwloc UNKNOWN IMPORTED)
  set_target_properties(HWLOC::hwloc PROPERTIES IMPORTED_LOCATION "${HWLOC_LIBRARY}"
                        INTERFACE_INCLUDE_DIRECTORIES "${HWLOC_INCLUDE_DIR}")
endif()
