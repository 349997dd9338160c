// From the PTX ISA ("Matrix Fragments" for mma.m16n8k8, k16 and k32, and "Shared Memory Matrix
// Layout" for wgmma), and from section 7.1.4 of AMD's MI300 instruction set architecture.
#include "layouts.h"

#include "work.h"

namespace {

int place(int thread, int byte) { return thread * int(sizeof(Fragment)) + byte; }

// Four threads share a row of a or a column of b. Each has 4 bytes of each half of K.
int mma_operand(int line, int k_byte, int word)
{
    return place(line % 8 * 4 + k_byte % 16 / 4, word * 4 + k_byte % 4);
}

int mma_a(int row, int k_byte) { return mma_operand(row, k_byte, k_byte / 16 * 2 + row / 8); }

int mma_b(int column, int k_byte) { return mma_operand(column, k_byte, k_byte / 16); }

// In wgmma each of the four warps holds 16 rows, as the one warp of mma.sync does.
int warp_d(int row, int column, int entry_bytes)
{
    int thread = row / 16 * 32 + row % 8 * 4 + column / 2;
    return place(thread, (row % 16 / 8 * 2 + column % 2) * entry_bytes);
}

int wgmma_operand(int line, int k_byte)
{
    int core = line / 8 * int(stride_byte_offset) + k_byte / 16 * int(leading_byte_offset);
    return core + line % 8 * 16 + k_byte % 16;
}

int mfma_operand(int line, int k_byte) { return place(k_byte / 8 * 16 + line, k_byte % 8); }

int mfma_d(int row, int column, int entry_bytes)
{
    return place(row / 4 * 16 + column, row % 4 * entry_bytes);
}

}  // namespace

Layout mma_layout{"mma.sync", 16, 8, 32, mma_a, mma_b, warp_d};
Layout wgmma_layout{"wgmma", 64, 8, 128, wgmma_operand, wgmma_operand, warp_d};
Layout mfma_layout{"mfma", 16, 16, 64, mfma_operand, mfma_operand, mfma_d};
