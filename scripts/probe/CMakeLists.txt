# Links a small program to each library. Lists those that fail in missing.txt, and where the
# others are in found.txt.
cmake_minimum_required(VERSION 3.20)
project(probe LANGUAGES C)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/../../cmake")
include(CheckSymbolExists)

file(WRITE "${PROJECT_BINARY_DIR}/missing.txt" "")
file(WRITE "${PROJECT_BINARY_DIR}/found.txt" "${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_VERSION}\n")

function(probe need found header symbol includes libraries)
  if(found)
    set(CMAKE_REQUIRED_INCLUDES ${includes})
    set(CMAKE_REQUIRED_LIBRARIES ${libraries})
    check_symbol_exists(${symbol} "${header}" ${need}_links)
  endif()
  if(NOT ${need}_links)
    file(APPEND "${PROJECT_BINARY_DIR}/missing.txt" "${need}\n")
  elseif(NOT need STREQUAL "cmocka")
    file(APPEND "${PROJECT_BINARY_DIR}/found.txt" "${need} ${includes} ${libraries}\n")
  endif()
endfunction()

find_package(MPI 3.0 COMPONENTS C)
probe(mpi "${MPI_FOUND}" mpi.h MPI_Ibcast "${MPI_C_INCLUDE_DIRS}" "${MPI_C_LIBRARIES}")

find_package(HDF5 1.10.2 COMPONENTS C)
# A parallel HDF5's header includes mpi.h.
if(HDF5_IS_PARALLEL AND MPI_FOUND)
  list(APPEND HDF5_LIBRARIES MPI::MPI_C)
endif()
probe(hdf5 "${HDF5_FOUND}" hdf5.h H5Fcreate "${HDF5_INCLUDE_DIRS}" "${HDF5_LIBRARIES}")

find_package(HWLOC 2)
probe(hwloc "${HWLOC_FOUND}" hwloc.h hwloc_topology_init "${HWLOC_INCLUDE_DIR}" "${HWLOC_LIBRARY}")

find_package(YAML)
probe(yaml "${YAML_FOUND}" yaml.h yaml_parser_load "${YAML_INCLUDE_DIR}" "${YAML_LIBRARY}")

find_package(CBLAS)
probe(cblas "${CBLAS_FOUND}" "${CBLAS_HEADER}" cblas_dgemm "${CBLAS_INCLUDE_DIR}" "${CBLAS_LIBRARIES}")
if(cblas_links AND CBLAS_IS_REFERENCE AND NOT DEFINED ENV{BLA_VENDOR})
  file(APPEND "${PROJECT_BINARY_DIR}/missing.txt" "fast_blas\n")
endif()

find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(CMOCKA_INCLUDE_DIR AND CMOCKA_LIBRARY)
  set(cmocka_found TRUE)
endif()
probe(cmocka "${cmocka_found}" "stdarg.h;stddef.h;stdint.h;setjmp.h;cmocka.h" _cmocka_run_group_tests
      "${CMOCKA_INCLUDE_DIR}" "${CMOCKA_LIBRARY}")
