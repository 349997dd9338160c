// The instructions as their manuals tabulate them: from a thread's element to its row and column.
// This shares nothing with the harness's layouts, which go the other way and count in bytes.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Position {
    int row, column;
};

// Everything is read from the instruction's name.
struct Isa {
    enum { mma, wgmma, mfma } family;
    int m = 0, n = 0, k = 0, threads;
    char a[8] = "", b[8] = "", d[8] = "";

    explicit Isa(const char *name)
    {
        if (std::sscanf(name, "mma.sync.aligned.m%dn%dk%d.row.col.%7[^.].%7[^.].%7[^.]", &m, &n, &k,
                        d, a, b) == 6)
            family = mma, threads = 32;
        else if (std::sscanf(name, "wgmma.mma_async.sync.aligned.m%dn%dk%d.%7[^.].%7[^.].%7s", &m,
                             &n, &k, d, a, b) == 6)
            family = wgmma, threads = 128;
        else if (int end = 0;
                 std::sscanf(name, "v_mfma_%7[^_]_%dx%dx%d%n", d, &m, &n, &k, &end) == 4) {
            family = mfma, threads = 64;
            if (std::sscanf(name + end + (name[end] == '_'), "%7[^_]_%7[bfp8]", a, b) == 1)
                std::strcpy(b, a);
        } else
            std::abort();
    }

    // Element i of a lane's fragment of A, counted from the low bits of its first register.
    Position a_element(int lane, int i) const
    {
        int group = lane >> 2, member = lane % 4;
        if (family == mfma)
            return {lane % m, lane / m * (k / (64 / m)) + i};
        if (k == 8)
            return {i == 0 || i == 2 ? group : group + 8, i == 0 || i == 1 ? member : member + 4};
        if (k == 16)
            return {i < 2 || (4 <= i && i < 6) ? group : group + 8,
                    member * 2 + (i & 1) + (i >= 4 ? 8 : 0)};
        return {i < 4 || (8 <= i && i < 12) ? group : group + 8,
                member * 4 + (i & 3) + (i >= 8 ? 16 : 0)};
    }

    Position b_element(int lane, int i) const
    {
        int group = lane >> 2, member = lane % 4;
        if (family == mfma)
            return {lane / n * (k / (64 / m)) + i, lane % n};
        if (k == 8)
            return {i == 0 ? member : member + 4, group};
        if (k == 16)
            return {member * 2 + (i & 1) + (i >= 2 ? 8 : 0), group};
        return {member * 4 + (i & 3) + (i >= 4 ? 16 : 0), group};
    }

    Position d_element(int thread, int i) const
    {
        int warp = thread / 32, group = thread % 32 >> 2, member = thread % 4;
        if (family == mfma)
            return {thread / n * 4 + i, thread % n};
        return {16 * warp + (i < 2 ? group : group + 8), member * 2 + (i & 1)};
    }
};

// The address of an entry, by the K-major unswizzled layout ((8,m),(T,2k)):((1T,SBO),(1,LBO)).
inline int shared_address(uint64_t descriptor, int line, int k, int element_bytes)
{
    if (descriptor & ~0x00003fff3fff3fffull)
        std::abort();  // a swizzling mode, a base offset or a reserved bit
    int start = (descriptor & 0x3fff) * 16, t = 16 / element_bytes;
    int lbo = (descriptor >> 16 & 0x3fff) * 16, sbo = (descriptor >> 32 & 0x3fff) * 16;
    return start + (line % 8 * t + k % t) * element_bytes + line / 8 * sbo + k / t * lbo;
}
