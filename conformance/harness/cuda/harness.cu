// NVIDIA's mma.sync and wgmma. Compiled, not run on a GPU. In the folder above this one:
//
//     nvcc -std=c++17 -O2 -gencode=arch=compute_90a,code=sm_90a -o stdmm-cuda
//          cuda/harness.cu gpu/*.cpp
#include <cuda_runtime.h>

#include "../gpu/device.h"

// As CUDART_VERSION counts. The tests set it, to build what an older compiler would.
#ifndef NVCC_VERSION
#define NVCC_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#endif

#if NVCC_VERSION >= 12080
#define BUILT_8_BIT MMA_8_BIT
#elif NVCC_VERSION >= 12040
#define BUILT_8_BIT (SM89 | OLD_CUDA)
#else
#define BUILT_8_BIT OLD_CUDA
#endif

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define BUILT (SM80 | BUILT_8_BIT | SM90A)
#elif __CUDA_ARCH__ >= 890
#define BUILT (SM80 | BUILT_8_BIT)
#elif __CUDA_ARCH__ >= 800
#define BUILT SM80
#else
#define BUILT 0
#endif

// The operands are numbered alike for every instruction: d is %0 to %3, and the inputs follow.
// All are untyped 32-bit registers, so nothing converts or flushes a value on its way.
#define D_OPERANDS "+r"(d.word[0]), "+r"(d.word[1]), "+r"(d.word[2]), "+r"(d.word[3])
#define D_f32 "{%0, %1, %2, %3}"
#define D_f16 "{%0, %1}"

#define ISSUE_MMA(name, D)                                                          \
    asm volatile(name " " D ", {%4, %5, %6, %7}, {%8, %9}, " D ";"                  \
                 : D_OPERANDS                                                       \
                 : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]),  \
                   "r"(b.word[0]), "r"(b.word[1]))

// After the descriptors: add d, and negate neither operand. Only 16-bit operands can be transposed.
#define FLAGS_8 "1, 1, 1"
#define FLAGS_16 "1, 1, 1, 0, 0"
#define FLAGS_32 "1, 1, 1"

// wgmma reads shared memory through the asynchronous proxy, hence the first fence. The wait is in
// the same statement as the instruction, so that the compiler cannot touch d in between.
#define ISSUE_WGMMA(name, D, flags)                                                 \
    __shared__ __align__(128) Fragment a_shared[128], b_shared[128];                \
    a_shared[threadIdx.x] = a;                                                      \
    b_shared[threadIdx.x] = b;                                                      \
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");                    \
    __syncthreads();                                                                \
    asm volatile("wgmma.fence.sync.aligned;\n\t"                                    \
                 name " " D ", %4, %5, " flags ";\n\t"                              \
                 "wgmma.commit_group.sync.aligned;\n\t"                             \
                 "wgmma.wait_group.sync.aligned 0;"                                 \
                 : D_OPERANDS                                                       \
                 : "l"(matrix_descriptor(__cvta_generic_to_shared(a_shared))),      \
                   "l"(matrix_descriptor(__cvta_generic_to_shared(b_shared)))       \
                 : "memory");                                                       \
    __syncthreads()

#define KERNEL(name, needs, ...)                                                    \
    extern "C" __global__ void name(Work work)                                      \
    {                                                                               \
        if constexpr ((BUILT & needs) != 0) {                                       \
            WALK(work, blockIdx.x, threadIdx.x, __VA_ARGS__);                       \
        } else {                                                                    \
            __trap();                                                               \
        }                                                                           \
    }
#define MMA_KERNEL(needs, k, D, A, B) \
    KERNEL(mma_##D##_##A##_##B, needs, ISSUE_MMA(MMA_NAME(k, D, A, B), D_##D))
#define WGMMA_KERNEL(needs, k, D, A, B) \
    KERNEL(wgmma_##D##_##A##_##B, needs, ISSUE_WGMMA(WGMMA_NAME(k, D, A, B), D_##D, FLAGS_##k))

MMA_INSTRUCTIONS(MMA_KERNEL)
WGMMA_INSTRUCTIONS(WGMMA_KERNEL)

extern "C" __global__ void report_build(unsigned *needs) { *needs = BUILT; }

#define MMA_ENTRY(needs, k, D, A, B) {MMA_NAME(k, D, A, B), mma_##D##_##A##_##B},
#define WGMMA_ENTRY(needs, k, D, A, B) {WGMMA_NAME(k, D, A, B), wgmma_##D##_##A##_##B},
static const Kernel kernels[] = {MMA_INSTRUCTIONS(MMA_ENTRY) WGMMA_INSTRUCTIONS(WGMMA_ENTRY)};

#define RUNTIME(name) cuda##name
using Properties = cudaDeviceProp;

static std::string architecture_of(const Properties &properties)
{
    return "sm_" + std::to_string(properties.major) + std::to_string(properties.minor);
}

static std::string dotted(int version)
{
    return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

static std::string software_of(int runtime, int driver)
{
    return "CUDA runtime " + dotted(runtime) + ", driver for CUDA " + dotted(driver) + ", nvcc " +
           dotted(NVCC_VERSION);
}

#include "../gpu/runtime.h"
