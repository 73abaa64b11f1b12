configure_file(gemmscale_config.h.in gemmscale_config.h)
add_custom_target(gemmscale_commit
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}"
          "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/gemmscale_commit.h"
          -P "${PROJECT_SOURCE_DIR}/cmake/WriteCommit.cmake"
  BYPRODUCTS gemmscale_commit.h VERBATIM)
include("${PROJECT_SOURCE_DIR}/cmake/Embed.cmake")
gs_embed(gemmscale_suites.h suite_
  suites/ao2mo.csv suites/attention.csv suites/ccsd.csv suites/tccg.csv)
gs_embed(gemmscale_tuning.h tuning_ tune/builtin.csv)

# A library of its own, so that the compiler holds planning to its promise: no MPI, CUDA or HDF5.
file(GLOB planner_sources CONFIGURE_DEPENDS base/*.c plan/*.c)
add_library(gemmscale_planner STATIC ${planner_sources})
target_include_directories(gemmscale_planner PUBLIC .)
target_link_libraries(gemmscale_planner PUBLIC m PRIVATE Iconv::Iconv)

file(GLOB core_sources CONFIGURE_DEPENDS
  cli/*.c comm/*.c device/*.c record/*.c run/*.c study/*.c suite/*.c tune/*.c)
file(GLOB cblas_sources CONFIGURE_DEPENDS device/host*.c)
file(GLOB cuda_sources CONFIGURE_DEPENDS device/cuda*.c comm/nccl.c)
list(REMOVE_ITEM core_sources ${cblas_sources} ${cuda_sources} "${CMAKE_CURRENT_SOURCE_DIR}/cli/main.c")
add_library(gemmscale_core STATIC ${core_sources}
  kernels/host.c kernels/jobs.c kernels/nbody.c kernels/pack.c kernels/pack_host.c
  kernels/permute_tile.c kernels/sum.c)
# A square root that may set errno, or meet a subnormal number, is no longer one instruction.
set_source_files_properties(kernels/nbody.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(kernels/nbody.cu PROPERTIES COMPILE_OPTIONS --ftz=true)
add_dependencies(gemmscale_core gemmscale_commit)
target_include_directories(gemmscale_core PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(gemmscale_core
  PUBLIC gemmscale_planner MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE HDF5::HDF5 HWLOC::hwloc)

if(GS_HAVE_CBLAS)
  # Nothing calls it, so the linker would leave it out of a static library.
  list(FILTER cblas_sources EXCLUDE REGEX "/host_start[.]c$")
  target_sources(gemmscale_core PRIVATE ${cblas_sources})
  target_link_libraries(gemmscale_core PRIVATE CBLAS::cblas)
endif()

if(GS_HAVE_CUDA)
  add_library(gemmscale_gpu STATIC
    kernels/fill.cu kernels/nbody.cu kernels/pack.cu kernels/plain.cu kernels/probe.cu kernels/sum.cu)
  target_include_directories(gemmscale_gpu PRIVATE .)
  # Launchers call the C that the kernels share with the host.
  target_link_libraries(gemmscale_gpu INTERFACE $<LINK_ONLY:gemmscale_core>)
  target_compile_options(gemmscale_gpu PRIVATE -lineinfo "-Xcompiler=-Wall,-Wextra")

  add_library(gemmscale_fused STATIC
    kernels/fused.c kernels/fused_axis.c kernels/fused_cost.c kernels/fused_plan.c
    kernels/fused_plan_direct.c kernels/fused_plan_tiled.c
    kernels/fused_direct.cu kernels/fused_tiled.cu)
  target_compile_options(gemmscale_fused
    PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra>")
  target_link_libraries(gemmscale_fused PUBLIC gemmscale_planner CUDA::cudart_static)

  target_sources(gemmscale_core PRIVATE ${cuda_sources})
  target_link_libraries(gemmscale_core
    PRIVATE gemmscale_gpu gemmscale_fused CUDA::cudart_static CUDA::cublasLt NCCL::nccl)
endif()

add_subdirectory(kernels)
target_link_libraries(gemmscale_core PUBLIC gemmscale_own)

add_executable(gemmscale cli/main.c $<$<BOOL:${GS_HAVE_CBLAS}>:device/host_start.c>)
target_link_libraries(gemmscale PRIVATE gemmscale_core)
install(TARGETS gemmscale)
