if(GS_HAVE_CUDA)
  add_executable(peer-cublas peer_cublas.c)
  target_link_libraries(peer-cublas PRIVATE gemmscale_core CUDA::cublas CUDA::cudart_static)
  add_executable(bench-permute permute.c)
  target_link_libraries(bench-permute PRIVATE gemmscale_core CUDA::cudart_static)
  add_executable(bench-wmma wmma.c interleave.c)
  target_link_libraries(bench-wmma PRIVATE gemmscale_core CUDA::cublas)
  # Built only when asked for: CUB and Thrust take minutes to compile. It uses CUDA 13's CUB.
  add_executable(bench-minmax EXCLUDE_FROM_ALL minmax.cu interleave.c)
  target_link_libraries(bench-minmax PRIVATE gemmscale_core)
endif()

find_library(SCALAPACK_LIBRARY NAMES scalapack scalapack-openmpi)
if(SCALAPACK_LIBRARY AND GS_HAVE_CBLAS)
  # Built only when asked for: the library may belong to another MPI than this build's.
  add_executable(peer-pdgemm EXCLUDE_FROM_ALL peer_pdgemm.c)
  target_link_libraries(peer-pdgemm PRIVATE gemmscale_core "${SCALAPACK_LIBRARY}")
  set_target_properties(peer-pdgemm PROPERTIES ENABLE_EXPORTS ON)
endif()

# For nccl_tests.py. It finds the CUDA driver as it runs.
add_library(in-turn MODULE in_turn.c)
set_target_properties(in-turn PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
target_link_libraries(in-turn PRIVATE ${CMAKE_DL_LIBS})
