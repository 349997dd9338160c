// Stands in for cuda/harness.cu and hip/harness.hip: a runtime and kernels on the CPU.
//
//     MOCK_ARCHITECTURE   what the device says it is
//     MOCK_BUILT          the Needs that the build has (default: all)
//     MOCK_FAIL           the runtime call, counted from 1, that fails
//     MOCK_CALLS          if set, the number of runtime calls is printed at exit
#include "device.h"
#include "mock_instruction.h"

namespace {

int setting(const char *name, int otherwise)
{
    return std::getenv(name) ? std::atoi(std::getenv(name)) : otherwise;
}

struct Calls {
    int count = 0;
    ~Calls()
    {
        if (setting("MOCK_CALLS", 0))
            std::fprintf(stderr, "%d\n", count);
    }
} calls;

struct dim3 {
    unsigned x;
    explicit dim3(unsigned x) : x(x) {}
};
unsigned launched_blocks, launched_threads;

Registers registers(const Fragment *image)
{
    return reinterpret_cast<Registers>(const_cast<Fragment *>(image));
}

void run_kernel(const char *name, Work work)
{
    constexpr int a_address = 0x2480, b_address = 0x400;
    static unsigned char shared[1 << 18];
    MockInstruction instruction(name);
    if (int(launched_threads) != instruction.threads)
        std::abort();
    for (size_t tile = 0; tile < launched_blocks; tile++)
        for (size_t step = 0; step < work.steps; step++) {
            const Fragment *a = work.a_image(tile, step), *b = work.b_image(tile, step);
            if (instruction.family == Isa::wgmma) {
                std::memcpy(shared + a_address, a, 16 * launched_threads);
                std::memcpy(shared + b_address, b, 16 * launched_threads);
                instruction.read_shared(shared, matrix_descriptor(a_address),
                                        matrix_descriptor(b_address));
            } else {
                instruction.read_registers(registers(a), registers(b));
            }
            instruction.accumulate(registers(work.d_image(tile)));
        }
}

#define ENTRY(name) {name, [](Work work) { run_kernel(name, work); }},
#define MMA(needs, k, d, a, b) ENTRY(MMA_NAME(k, d, a, b))
#define WGMMA(needs, k, d, a, b) ENTRY(WGMMA_NAME(k, d, a, b))
#define MFMA(needs, end, builtin, a, b) ENTRY(MFMA_NAME(end))
const Kernel kernels[] = {MMA_INSTRUCTIONS(MMA) WGMMA_INSTRUCTIONS(WGMMA) MFMA_INSTRUCTIONS(MFMA)};

void report_build(unsigned *needs) { *needs = setting("MOCK_BUILT", -1); }

struct Properties {
    const char *name = "mock on the CPU";
};
std::string architecture_of(const Properties &) { return std::getenv("MOCK_ARCHITECTURE"); }
std::string software_of(int, int) { return "mock runtime"; }

namespace mock {

using Error_t = int;
enum { Success, MemcpyHostToDevice, MemcpyDeviceToHost };

// A call that is told to fail does its work all the same, so only checking it can show the fault.
int status() { return ++calls.count == setting("MOCK_FAIL", 0); }

const char *GetErrorString(int) { return "planted fault"; }
int GetDeviceCount(int *count) { return *count = 1, status(); }
int SetDevice(int) { return status(); }
int GetDeviceProperties(Properties *, int) { return status(); }
int RuntimeGetVersion(int *) { return status(); }
int DriverGetVersion(int *) { return status(); }
int DeviceSynchronize() { return status(); }
int Malloc(void **memory, size_t bytes) { return *memory = std::malloc(bytes), status(); }
int Free(void *memory) { return std::free(memory), status(); }

int Memcpy(void *to, const void *from, size_t bytes, int)
{
    return std::memcpy(to, from, bytes), status();
}

int LaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t, void *)
{
    launched_blocks = grid.x;
    launched_threads = block.x;
    if (kernel == reinterpret_cast<const void *>(report_build))
        report_build(*static_cast<unsigned **>(arguments[0]));
    else
        reinterpret_cast<void (*)(Work)>(kernel)(*static_cast<Work *>(arguments[0]));
    return status();
}

}  // namespace mock
}  // namespace

#define RUNTIME(name) mock::name
#include "runtime.h"
