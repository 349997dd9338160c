// The command line of both GPU harnesses, and their answers. Compiled, not run on a GPU.
#include <stdexcept>

#include "device.h"

// The C harness brings the protocol, and its main runs once the options have been read.
#define main serve_protocol
#include "../c/harness.c"
#undef main

namespace {

constexpr char usage[] =
    "With no --capture, this is a target for stdmm run, on standard input and output.\n"
    "  --device N        which GPU, from 0 (default 0)\n"
    "  --instruction I   mma.sync, wgmma or mfma (default: wgmma where the GPU has it)\n"
    "  --capture FOLDER  write a file for stdmm replay for each instruction\n"
    "  --count N         records in each file, from 1 to 50000 (default 2000)\n"
    "  --seed S          which inputs (default 0)\n";

struct Options {
    std::string family, folder;
    uint64_t device = 0, count = 2000, seed = 0;
} options;

Device gpu;
Instructions instructions;
std::string left_out;  // a sentence, if this build lacks some of them

uint64_t number(const std::string &option, const std::string &text, uint64_t low, uint64_t high)
{
    bool is_number = text.size() <= 18 && text.find_first_not_of("0123456789") == text.npos;
    if (!is_number || std::stoull(text) < low || std::stoull(text) > high)
        throw std::runtime_error(option + " is '" + text + "': give a whole number from " +
                                 std::to_string(low) + " to " + std::to_string(high));
    return std::stoull(text);
}

void read_option(const std::string &option, const char *argument)
{
    auto value = [&] {
        if (!argument || !*argument)
            throw std::runtime_error(option + " needs a value: see --help");
        return std::string(argument);
    };
    if (option == "--device") options.device = number(option, value(), 0, 1023);
    else if (option == "--count") options.count = number(option, value(), 1, 50000);
    else if (option == "--seed") options.seed = number(option, value(), 0, UINT32_MAX);
    else if (option == "--instruction") options.family = value();
    else if (option == "--capture") options.folder = value();
    else throw std::runtime_error("there is no option '" + option + "': see --help");
}

void start()
{
    gpu = open_device(int(options.device));
    Instructions found = instructions_of(gpu.architecture);
    std::string preferred = found[0].layout.family;
    if (options.family.empty())
        options.family = preferred;
    for (const Instruction &instruction : found) {
        if (options.family != instruction.layout.family)
            continue;
        if ((instruction.needs & MMA_8_BIT & ~gpu.built) && (gpu.built & OLD_CUDA)) {
            left_out = std::string("This build has no 8-bit mma.sync") +
                       (gpu.built & SM89 ? " into binary16" : "") +
                       ": build it with CUDA 12.8 or later.";
            continue;
        }
        if (!(instruction.needs & gpu.built))
            throw std::runtime_error("this build has no code for " + std::string(instruction.name) +
                                     ": build it for " + gpu.architecture +
                                     (instruction.needs == SM90A ? "a" : ""));
        check_layout(instruction);
        instructions.push_back(instruction);
    }
    if (instructions.empty())
        throw std::runtime_error(gpu.architecture + " has no instruction '" + options.family +
                                 "': give --instruction " + preferred);
}

std::string handshake()
{
    std::string formats;
    for (const Instruction &instruction : instructions)
        if (&instruction.a == &instruction.b && &instruction.d == &types::f32)
            formats += std::string(" ") + instruction.a.name;
    return "info device " + gpu.name + "\ninfo architecture " + gpu.architecture +
           "\ninfo software " + gpu.software + "\ninfo instruction " + options.family + "\nnote " +
           status_note + (left_out.empty() ? "" : "\nnote " + left_out) +
           "\noperations matmul\nformats" + formats + "\n";
}

// An epilogue done on the host would be credited to the device, so there is none.
const char *beyond_an_instruction(const stdmm_request &r, const char *accumulator)
{
    if (!stdmm_is(r.operation, "matmul"))
        return "it only multiplies";
    if (r.a_scaled || r.b_scaled || r.a_tensor_scale.format || r.b_tensor_scale.format)
        return "the instruction takes no scales";
    if (r.alpha.format || r.beta.format || r.bias.format || r.split)
        return "the instruction has no alpha, beta, bias or split";
    if (r.saturate || (r.rounding && !stdmm_is(r.rounding, "rne")))
        return "the instruction has no choice of rounding or saturation";
    if (!stdmm_is(r.d.format, accumulator) || (r.c.format && !stdmm_is(r.c.format, accumulator)))
        return "c and the result must have the accumulator's format";
    return nullptr;
}

const char *answer(const Instruction &instruction, const stdmm_request &r)
{
    Product p{r.d.rows, r.d.columns, r.a.columns, r.a.codes, r.b.codes, r.c.codes};
    bool c_fits = !r.c.format || (r.c.rows == p.m && r.c.columns == p.n);
    if (r.a.rows != p.m || r.b.rows != p.k || r.b.columns != p.n || !c_fits)
        return stdmm_error("the shapes of a, b, c and d do not fit together");
    if (!fits(instruction, p))
        return "once padded to whole tiles, a matrix would take over 1 GiB";
    Codes d = multiply(instruction, p);
    for (size_t i = 0; i < d.size(); i++)
        r.d.codes[i] = d[i];
    return nullptr;
}

}  // namespace

const char *stdmm_handshake(void)
{
    static std::string lines;
    try {
        start();
    } catch (const std::exception &error) {
        printf("stdmm 1\nrefuse %s\n", error.what());
        throw;
    }
    return (lines = handshake()).c_str();
}

const char *stdmm_answer(const stdmm_request *r)
try {
    const char *accumulator = r->accumulator ? r->accumulator : types::f32.name;
    if (const char *reason = beyond_an_instruction(*r, accumulator))
        return reason;
    for (const Instruction &instruction : instructions)
        if (stdmm_is(r->a.format, instruction.a.name) &&
            stdmm_is(r->b.format, instruction.b.name) && stdmm_is(accumulator, instruction.d.name))
            return answer(instruction, *r);
    return "no instruction has these operands and this accumulator";
} catch (const std::exception &error) {
    static std::string reason;
    return stdmm_error((reason = error.what()).c_str());
}

int main(int count, char **arguments)
try {
    for (int i = 1; i < count; i += 2) {
        if (stdmm_is(arguments[i], "--help") || stdmm_is(arguments[i], "-h"))
            return printf("%s%s\n", usage, status_note) < 0;
        read_option(arguments[i], arguments[i + 1]);
    }
    if (options.folder.empty())
        return serve_protocol();
    start();
    for (const Instruction &instruction : instructions)
        record_capture(gpu, instruction, options.folder, options.seed, options.count);
    printf("Wrote %zu captures to %s\n", instructions.size(), options.folder.c_str());
    if (!left_out.empty())
        puts(left_out.c_str());
    return 0;
} catch (const std::exception &error) {
    fprintf(stderr, "stdmm harness: %s\n", error.what());
    return 2;
}
