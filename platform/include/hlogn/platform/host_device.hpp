#pragma once

/// Marks a function that a CPU and a GPU both run.
#ifdef __CUDACC__
#define HLOGN_HOST_DEVICE __host__ __device__
#else
#define HLOGN_HOST_DEVICE
#endif
