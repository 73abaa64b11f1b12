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
add_library(gemmscale_planner STATIC
  base/csv.c base/numbers.c base/sizes.c base/status.c base/text.c base/types.c base/units.c
  plan/algorithm.c plan/arrange.c plan/blocks.c plan/order.c
  plan/case.c plan/choose.c plan/cost.c plan/fit.c plan/grid.c plan/lay_out.c plan/layout.c
  plan/machine.c plan/pipeline.c plan/plan.c plan/problem.c plan/product.c plan/view.c plan/wish.c
  plan/allgather.c plan/cannon.c plan/stationary_a.c plan/stationary_b.c plan/summa.c)
target_sources(gemmscale_planner PRIVATE
  plan/bound.c plan/calibration.c plan/cost_local.c plan/cost_transfer.c plan/einsum.c
  plan/replay.c plan/seating.c)
target_include_directories(gemmscale_planner PUBLIC .)
target_link_libraries(gemmscale_planner PUBLIC m)

add_library(gemmscale_core STATIC
  record/dump.c record/h5.c record/provenance.c record/publish.c record/results.c record/row.c
  record/stats.c
  kernels/host.c kernels/jobs.c
  kernels/pack.c kernels/pack_host.c kernels/permute_tile.c kernels/sum.c
  device/absent.c device/gemm.c device/resources.c device/telemetry.c
  comm/counters.c comm/hops.c comm/interconnect.c comm/launcher.c comm/mpi.c comm/nccl_log.c
  comm/path.c comm/roll.c comm/transport.c comm/watchdog.c comm/world.c
  run/bounds.c run/collect.c run/executor.c run/measure.c run/observe.c run/placement.c
  run/program.c run/request.c run/session.c run/trace.c run/trial.c run/verify.c
  run/health.c run/links.c run/pairs.c run/predict.c run/traffic.c
  cli/doctor.c cli/link_cases.c cli/links.c cli/measuring.c
  cli/analysis.c cli/arguments.c cli/axis.c cli/launch.c cli/multiply.c cli/options.c cli/plan.c
  cli/plan_machine.c
  cli/print.c cli/progress.c cli/recorder.c cli/suites.c cli/sweep.c cli/version.c)
target_sources(gemmscale_core PRIVATE
  record/stored.c
  study/basis.c study/basis_case.c
  study/estimate.c study/folder.c study/script.c study/slurm.c study/study.c study/survey.c
  study/system.c study/words.c
  cli/study.c cli/study_cases.c cli/study_from.c cli/study_options.c cli/study_plan.c
  cli/study_site.c cli/study_status.c)
target_sources(gemmscale_core PRIVATE
  kernels/nbody.c
  run/bench.c run/judge.c run/kernel.c run/kernel_case.c run/sustain.c
  suite/batch.c suite/blas.c suite/copy.c suite/fused.c suite/minmax.c suite/nbody.c
  suite/permute.c suite/precision.c suite/product.c suite/roofline.c suite/suite.c suite/wmma.c
  cli/kernel_cases.c cli/kernels.c cli/print_kernels.c)
# A square root that may set errno, or meet a subnormal number, is no longer one instruction.
set_source_files_properties(kernels/nbody.c PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_source_files_properties(kernels/nbody.cu PROPERTIES COMPILE_OPTIONS --ftz=true)
target_sources(gemmscale_core PRIVATE
  record/tuning.c run/advice.c run/settings.c run/tuned.c tune/search.c tune/subjects.c
  cli/table.c cli/tune.c cli/tuning_file.c cli/values.c)
add_dependencies(gemmscale_core gemmscale_commit)
target_include_directories(gemmscale_core PUBLIC "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(gemmscale_core
  PUBLIC gemmscale_planner MPI::MPI_C Threads::Threads ${CMAKE_DL_LIBS} PRIVATE HDF5::HDF5)

if(GS_HAVE_CBLAS)
  target_sources(gemmscale_core PRIVATE
    device/host.c device/host_blas.c device/host_suite.c device/host_tiled.c)
  target_link_libraries(gemmscale_core PRIVATE CBLAS::cblas)
endif()

if(GS_HAVE_CUDA)
  add_library(gemmscale_gpu STATIC
    kernels/fill.cu kernels/nbody.cu kernels/pack.cu kernels/plain.cu kernels/probe.cu kernels/sum.cu)
  target_include_directories(gemmscale_gpu PRIVATE .)
  # Launchers call the C that the kernels share with the host.
  target_link_libraries(gemmscale_gpu INTERFACE $<LINK_ONLY:gemmscale_core>)
  target_compile_options(gemmscale_gpu PRIVATE -lineinfo "-Xcompiler=-Wall,-Wextra")
  target_sources(gemmscale_core PRIVATE
    device/cuda.c device/cuda_blas.c device/cuda_suite.c comm/nccl.c)
  target_link_libraries(gemmscale_core
    PRIVATE gemmscale_gpu CUDA::cudart_static CUDA::cublasLt NCCL::nccl)
endif()

if(GS_HAVE_CUDA)
  add_library(gemmscale_fused STATIC
    kernels/fused.c kernels/fused_axis.c kernels/fused_cost.c kernels/fused_plan.c
    kernels/fused_plan_direct.c kernels/fused_plan_tiled.c
    kernels/fused_direct.cu kernels/fused_tiled.cu)
  target_compile_options(gemmscale_fused
    PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-Xcompiler=-Wall,-Wextra>")
  target_link_libraries(gemmscale_fused PUBLIC gemmscale_planner CUDA::cudart_static)
  target_link_libraries(gemmscale_core PRIVATE gemmscale_fused)
endif()

add_subdirectory(kernels)
target_link_libraries(gemmscale_core PUBLIC gemmscale_own)

add_executable(gemmscale cli/main.c)
target_link_libraries(gemmscale PRIVATE gemmscale_core)
install(TARGETS gemmscale)
target_sources(gemmscale_planner PRIVATE base/cells.c base/utf16.c)
target_sources(gemmscale_core PRIVATE cli/case_rows.c)
