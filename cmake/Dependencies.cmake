# Finds what gemmscale links to, and sets GS_HAVE_CUDA and GS_HAVE_CBLAS.

find_package(Threads REQUIRED)
find_package(MPI 3.0 REQUIRED COMPONENTS C)
find_package(HDF5 1.10.2 REQUIRED COMPONENTS C)
find_package(HWLOC 2 REQUIRED)
find_package(Iconv REQUIRED)

set(GS_HAVE_CBLAS OFF)
if(GEMMSCALE_HOST)
  find_package(CBLAS)
  set(GS_HAVE_CBLAS ${CBLAS_FOUND})
  if(CBLAS_FOUND AND CBLAS_IS_REFERENCE)
    message(WARNING "${BLAS_LIBRARIES} seems to be the reference BLAS. It is over ten times slower "
                    "than OpenBLAS, so on the host device any network would seem to scale well.")
  endif()
endif()

set(GS_HAVE_CUDA OFF)
string(TOUPPER "${GEMMSCALE_CUDA}" gs_cuda_wish)
if(gs_cuda_wish)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    # Left to search, this takes the libraries of the first nvcc on PATH, whatever CUDACXX says.
    if(CMAKE_CUDA_COMPILER MATCHES "/nvcc$")
      set(CUDAToolkit_NVCC_EXECUTABLE "${CMAKE_CUDA_COMPILER}" CACHE FILEPATH "The toolkit's nvcc")
    endif()
    find_package(CUDAToolkit 12.2 QUIET)
    find_package(NCCL 2.18 QUIET)
  else()
    # Look again next time: the user may load a CUDA module and keep this build folder.
    unset(CMAKE_CUDA_COMPILER CACHE)
  endif()
  if(NOT CMAKE_CUDA_COMPILER OR NOT CUDAToolkit_FOUND)
    set(gs_cuda_lack "no working CUDA toolkit of version 12.2 or later (put nvcc on PATH)")
  elseif(NOT NCCL_FOUND)
    set(gs_cuda_lack "no NCCL of version 2.18 or later (set NCCL_HOME)")
  else()
    set(GS_HAVE_CUDA ON)
  endif()
  if(NOT GS_HAVE_CUDA AND gs_cuda_wish STREQUAL "AUTO")
    message(WARNING "Building WITHOUT GPU support: found ${gs_cuda_lack}. "
                    "-DGEMMSCALE_CUDA=OFF silences this.")
  elseif(NOT GS_HAVE_CUDA)
    message(FATAL_ERROR "GEMMSCALE_CUDA is ON, but found ${gs_cuda_lack}.")
  endif()
endif()

if(GS_HAVE_CUDA)
  # Never `native`: the build node often has no GPU, or another one than the compute nodes.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
    endif()
  endif()
  set(CMAKE_CUDA_STANDARD 17)
  # The static runtime loads the driver on first use, so the program starts on a login node.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
  enable_language(CUDA)
  # CMake takes nvcc's own library folder for one that the loader knows.
  get_filename_component(gs_cublas_folder "${CUDA_cublasLt_LIBRARY}" DIRECTORY)
  if(NOT gs_cublas_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(APPEND CMAKE_BUILD_RPATH "${gs_cublas_folder}")
    list(APPEND CMAKE_INSTALL_RPATH "${gs_cublas_folder}")
  endif()
endif()

if(NOT GS_HAVE_CUDA AND NOT GS_HAVE_CBLAS)
  message(FATAL_ERROR "No device to build: found neither CUDA with NCCL nor a CBLAS. "
                      "Install OpenBLAS, or load the site's CUDA and NCCL modules.")
endif()
message(STATUS "gemmscale devices: cuda ${GS_HAVE_CUDA}, host ${GS_HAVE_CBLAS}")
