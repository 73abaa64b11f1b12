# Finds libyaml under YAML_ROOT, LIBYAML_ROOT or the system. Defines YAML::yaml.

find_path(YAML_INCLUDE_DIR yaml.h HINTS $ENV{LIBYAML_ROOT} PATH_SUFFIXES include)
find_library(YAML_LIBRARY yaml HINTS $ENV{LIBYAML_ROOT} PATH_SUFFIXES lib lib64)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(YAML REQUIRED_VARS YAML_LIBRARY YAML_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install libyaml with its header (apt: libyaml-dev), or set YAML_ROOT.")
if(YAML_FOUND AND NOT TARGET YAML::yaml)
  add_library(YAML::yaml UNKNOWN IMPORTED)
  set_target_properties(YAML::yaml PROPERTIES IMPORTED_LOCATION "${YAML_LIBRARY}"
                        INTERFACE_INCLUDE_DIRECTORIES "${YAML_INCLUDE_DIR}")
endif()
