// Where each entry of a tile lies in its image, as an offset in bytes.
#pragma once

// A row of a, or a column of b, has this many bytes in every instruction here. So, with k counted
// in bytes, one layout serves all the operand formats.
constexpr int depth_bytes = 32;

struct Layout {
    const char *family;
    int rows, columns, threads;
    int (*a)(int row, int k_byte);
    int (*b)(int column, int k_byte);
    int (*d)(int row, int column, int entry_bytes);
};

// Not const: hipcc would then copy them to the device too, where their functions do not exist.
extern Layout mma_layout, wgmma_layout, mfma_layout;
