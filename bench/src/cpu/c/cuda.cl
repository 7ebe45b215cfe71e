// With this ahead of it, and the few changes that ../contender.rs makes, a baseline in CUDA C is OpenCL C.
#pragma OPENCL FP_CONTRACT OFF

#define __global__ __kernel
#define __device__
#define __forceinline__ static inline
#define __launch_bounds__(...) __attribute__((intel_reqd_sub_group_size(32)))
#define __shared__ __local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define constexpr __constant
// These are keywords here.
#define local local_
#define half half_

#define AXES(of) ((uint2)(of(0), of(1)))
#define threadIdx AXES(get_local_id)
#define blockIdx AXES(get_group_id)
#define gridDim AXES(get_num_groups)

#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define SUM_OF_WARP(mask, value, apart) sub_group_reduce_add(value)
// Both words are the same wherever it is used.
#define __funnelshift_r(low, high, by) rotate(low, 32 - (by))
#define atomicAdd atomic_add
#define atomicOr atomic_or
#define fmaf fma
#define rsqrtf rsqrt
#define make_float4 (float4)
#define make_uint4 (uint4)
