# gemmscale_own: the kernels that `gemmscale kernels` measures beside the libraries'.
